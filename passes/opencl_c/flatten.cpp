// Preprocesses the test case into one file without includes, macros, conditionals, -D options or comments.
//   Before: #define N 4 ... int a[N];
//   After:  int a[4];
#include "passes/frontend/preprocessed_source.h"

namespace clreduce::pass {

void preprocessSource(const PreprocessedSource& source, EditCollector& edits) {
  const TestCase& testCase = source.code.getTestCase();
  const EditBuilder builder = source.createFlattenEdit();
  if (testCase.applyPatch(Patch(*builder.build())).computeFingerprint() != testCase.computeFingerprint())
    edits.add(builder);
}

} // namespace clreduce::pass
