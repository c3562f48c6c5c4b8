#include "reducer/fix/source_patch.h"

#include "common/digest.h"
#include "passes/frontend/rewrite_groups.h"
#include "reducer/fix/patch_builder.h"

namespace clreduce {
namespace {

/// Returns a guard macro name derived from the contents of `files`. Sources that need the same header change use the
/// same macro, and so can share the patched header.
std::string makeGuardMacroName(const PatchBuilder::Files& files) {
  std::string headers;
  std::string sources;
  for (const auto& [name, file] : files) (name.starts_with('/') ? headers : sources) += file.getText();
  return "CLREDUCE_PATCH_" + computeDigest(headers.empty() ? sources : headers).substr(0, 8);
}

/// Returns `input` with `files` rendered in `layout`. The prologue is added to sources only, and not to headers.
SourcePatch::Result renderFiles(const TestCase& input, const PatchBuilder::Files& files,
                                const EditedFile::Layout& layout) {
  SourcePatch::Result result;
  std::map<std::string, std::string> texts;
  for (const auto& [name, file] : files) {
    EditedFile::Layout fileLayout = layout;
    if (!TestCase::Part{name}.isUnit()) fileLayout.prologue.clear();
    result.files[name] = {file.getOriginalText(), texts[name] = file.renderText(fileLayout)};
  }
  result.patched = PatchBuilder::replaceFiles(input, texts);
  return result;
}

} // namespace

std::vector<std::vector<Edit>> SourcePatch::groupBySite(const std::vector<Edit>& rewrites) {
  std::vector<Replacement> replacements;
  for (const Edit& edit : rewrites)
    replacements.insert(replacements.end(), edit.replacements.begin(), edit.replacements.end());
  origins_.loadOrigins(replacements, 0);
  std::map<std::pair<uint16_t, std::vector<FileRange>>, size_t> groupIndices;
  std::vector<std::vector<Edit>> groups;
  for (const Edit& edit : rewrites) {
    std::vector<FileRange> ranges;
    bool isInFiles = true;
    for (const Replacement& replacement : edit.replacements) {
      const Span anchor = origins_.getAnchor(replacement);
      for (const uint32_t token : {anchor.first, anchor.getLastIndex()}) {
        isInFiles = isInFiles && origins_.findOrigin(token) != nullptr;
        if (!isInFiles || replacement.isDependent) continue;
        ranges.push_back(origins_.findOrigin(token)->spellingRange);
        if (!PatchBuilder::isContextFree(edit))
          ranges.push_back(origins_.getRange(token, TokenOrigins::Level::Argument));
      }
    }
    if (!isInFiles) continue;
    const size_t index = groupIndices.try_emplace({edit.passIndex, ranges}, groups.size()).first->second;
    groups.resize(groupIndices.size());
    groups[index].push_back(edit);
  }
  return groups;
}

/// The arguments of `createPatch`, and the values that all attempts derive from them.
struct SourcePatch::Request {
  const std::vector<Edit>& rewrites;
  const std::string& comment;
  const PatchCheck& checkPatch;
  uint64_t expectedFingerprint; ///< The expected fingerprint of the patched files after preprocessing.
  bool usesLineMacro;
};

std::optional<SourcePatch::Result> SourcePatch::createPatch(const std::vector<Edit>& rewrites,
                                                            const std::string& comment, const PatchCheck& checkPatch) {
  origins_.loadOrigins(mergeRewrites(rewrites), PatchBuilder::maxInvocationTokens);
  const TestCase& input = origins_.getSource();
  const uint64_t expectedFingerprint =
      frontend_.flattenTestCase(applyRewrites(preprocessed_, rewrites)).computeFingerprint();
  const auto includedPaths = frontend_.sendRequest(input, IncludedPathsRequest{});
  if (!includedPaths) return std::nullopt;
  const bool usesLineMacro =
      input.getText().contains("__LINE__") || std::ranges::any_of(*includedPaths, [](const std::string& path) {
        return readFileOrEmpty(path).contains("__LINE__");
      });
  auto checked = createPatchInStyle({rewrites, comment, checkPatch, expectedFingerprint, usesLineMacro},
                                    BuildGuard::Style::TokenPasting);
  if (!checked || checked->verdict != Verdict::Accepted) return std::nullopt;
  return std::move(checked->patch);
}

/// Returns the patch of the first strategy that satisfies `request` with a guard in `style` or in the fallback style.
std::optional<SourcePatch::CheckedPatch> SourcePatch::createPatchInStyle(const Request& request,
                                                                         BuildGuard::Style style) {
  using Strategy = PatchBuilder::Strategy;
  for (const Strategy strategy : {Strategy::EditArguments, Strategy::ExpandOneLevel, Strategy::ExpandFully}) {
    PatchBuilder builder(frontend_, origins_, preprocessed_, strategy);
    const BuildConditions conditions =
        builder.applyRewrites(request.rewrites) ? builder.findBuildConditions() : BuildConditions{};
    if (!conditions.isKnown) continue;
    const BuildGuard guard(conditions, makeGuardMacroName(builder.getChangedFiles(false)), style);
    std::optional<CheckedPatch> checked;
    if (const auto patch = renderVerifiedPatch(request, builder, guard))
      checked = {*patch, request.checkPatch ? request.checkPatch(*patch) : Verdict::Accepted};
    const bool mayFailDueToStyle = guard.dependsOnStyle() && (!checked || checked->verdict == Verdict::CompilerFails);
    if (mayFailDueToStyle)
      if (auto fallback = createPatchInStyle(request, BuildGuard::Style::StaticAssertion)) return fallback;
    if (checked) return checked;
  }
  return std::nullopt;
}

/// Renders the files of `builder` under `guard`. Returns `std::nullopt` unless they preprocess to the result that
/// `request` expects, and to the original if the guard is disabled.
std::optional<SourcePatch::Result> SourcePatch::renderVerifiedPatch(const Request& request, PatchBuilder& builder,
                                                                    const BuildGuard& guard) {
  const PatchBuilder::Files files = builder.getChangedFiles(!guard.getText().empty());
  for (const bool keepsLineNumbers : std::set{request.usesLineMacro, true}) {
    const auto renderWithPrologue = [&](std::string prologue) {
      return renderFiles(origins_.getSource(), files,
                         {request.comment, std::move(prologue), guard.getMacro(), keepsLineNumbers});
    };
    const auto getFingerprint = [&](const Result& result) {
      return frontend_.flattenTestCase(result.patched).computeFingerprint();
    };
    // Assertions are omitted, because they would remain in the preprocessed text. The line break simulates the shift
    // of line numbers that a prologue causes.
    const std::string lineBreak = guard.getText().empty() ? "" : "\n";
    if (getFingerprint(renderWithPrologue(guard.getText(false) + lineBreak)) != request.expectedFingerprint) continue;
    if (!guard.getMacro().empty() &&
        getFingerprint(renderWithPrologue(lineBreak)) != preprocessed_.computeFingerprint())
      continue;
    Result result = renderWithPrologue(guard.getText());
    result.guard = guard;
    return result;
  }
  return std::nullopt;
}

} // namespace clreduce
