// Copies the included headers into the test case, so that other passes can reduce them. The pass applies if the failure
// requires the #include directives.
//   Before: #include "a.h", with the option -I dir
//   After:  #include "a.h", with a copy of a.h in the test case and no -I option
#include "oracle/include_options.h"
#include "passes/frontend/preprocessed_source.h"

#include <algorithm>

namespace clreduce::pass {

namespace {

/// Assigns each header a unique relative path that stays inside the output directory and differs from the names of the
/// output files.
class HeaderNameAllocator {
public:
  const std::string& getName(const PreprocessedSource::Include& include) {
    const auto [entry, isNew] = namesByPath_.try_emplace(include.path, include.spelling);
    if (!isNew) return entry->second;
    std::string& name = entry->second;
    if (name.starts_with('/') || name.contains("..")) name = fs::path(name).filename();
    while (name.starts_with('.') || name.starts_with(TestCase::linkedPrefix) || !usedNames_.insert(name).second)
      name.insert(0, "_");
    return name;
  }

private:
  std::map<std::string, std::string> namesByPath_;
  std::set<std::string> usedNames_{
      "kernel.cl",  "reduced.cl", "result.json", "findings.md",  "reduced.sim",      "reduced.link", "kernel.link",
      "launch.sim", "kernel.sim", "report.md",   "repro.c",      "repro.sh",         "report",       "state",
      "others",     "original",   "original.cl", "original.sim", "original.options", "original.link"};
};

/// Returns the tokens after the name of the directive at byte `offset` of `code`.
Span getDirectiveOperand(const TokenStream& code, uint32_t offset) {
  const Span line = code.getLineSpan(code.getTestCase().findTokensInRange(offset, offset + 1).first);
  return {line.first + 2, line.end};
}

} // namespace

void importHeaders(const PreprocessedSource& source, EditCollector& edits) {
  const TokenStream& code = source.code;
  HeaderNameAllocator names;
  EditBuilder builder(code, EditKind::Rewrite);
  const auto redirectIncludes = [&](const std::string& includer, const TokenStream& includerCode, uint32_t baseOffset,
                                    EditBuilder& includerEdit) {
    for (const PreprocessedSource::Include& include : source.includes)
      if (include.includer == includer && !include.path.empty() && names.getName(include) != include.spelling)
        includerEdit.replace(getDirectiveOperand(includerCode, baseOffset + include.offset),
                             '"' + names.getName(include) + '"');
  };
  redirectIncludes("", code, 0, builder);

  std::string headerTexts;
  std::set<std::string> copiedPaths{""};
  for (const PreprocessedSource::Include& include : source.includes) {
    if (!copiedPaths.insert(include.path).second) continue;
    const TokenStream header(TestCase(TestCase::encodeFileStart(names.getName(include)) + include.text));
    EditBuilder includerEdit(header);
    redirectIncludes(include.path, header, header.getToken(0).end, includerEdit);
    headerTexts += header.getTestCase().applyPatch(Patch(includerEdit.build().value_or(Edit{}))).getText();
  }
  if (headerTexts.empty()) return;
  for (uint32_t optionIndex = 0; code.hasKind(optionIndex, TokenKind::Option); ++optionIndex)
    if (isIncludeOption(code[optionIndex])) builder.remove(Span::fromToken(optionIndex));
  const auto endOffset = static_cast<uint32_t>(code.getTestCase().getText().size());
  edits.add(builder.replaceBytes(endOffset, endOffset, headerTexts));
}

} // namespace clreduce::pass
