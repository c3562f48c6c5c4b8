// Saves a workaround in the output directory, and adds it to the summary.
#pragma once

#include "reducer/fix/fix.h"
#include "reducer/fix/workaround_verification.h"
#include "reducer/reduce/reduction.h"

namespace clreduce {

/// A finished reduction, with the output directory and the earlier workarounds that the search needs.
struct FixContext : Reduction::PostProcessingContext {
  const ResultDirectory& resultDirectory;
  const EarlierFixes& earlierFixes;
  const TestCase& unpatched; ///< The input as the application builds it.
  /// The changes that are already applied to the input, keyed by file name.
  const std::map<std::string, ChangedFiles>& earlierChanges;
};

/// Saves the patch, the source overrides and the build options of `workaround`, which passed `verification`, in the
/// output directory of `context`. Returns the record on which later workarounds build.
FixedInput saveWorkaround(const Workaround& workaround, const WorkaroundVerification& verification,
                          const FixContext& context);

/// Saves `workaround`, which builds but whose launch shows `difference`, as the input for another reduction. Its
/// directory in the output directory of `context` has the number `rejectedIndex`.
void saveRejectedWorkaround(const Workaround& workaround, const WorkaroundVerification::Difference& difference,
                            unsigned rejectedIndex, const FixContext& context);

} // namespace clreduce
