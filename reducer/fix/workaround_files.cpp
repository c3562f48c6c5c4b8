#include "reducer/fix/workaround_files.h"

#include "common/build_options.h"
#include "common/shell_words.h"
#include "reducer/fix/header_inlining.h"
#include "reducer/fix/launch_comparator.h"
#include "reducer/fix/patch_builder.h"
#include "reducer/input/captured.h"

namespace clreduce {
namespace {

/// Returns the build request that the application issues for each source of the input in `context`.
std::vector<BuildRequest> getBuildRequests(const FixContext& context) {
  const Input& input = context.input;
  const auto units = input.capturedProgramDirectory.empty()
                         ? std::vector<CapturedProgram::Unit>{}
                         : CapturedProgram::load(input.capturedProgramDirectory).units;
  std::vector<BuildRequest> builds;
  for (const TestCase::Part& part : context.unpatched.getUnits()) {
    const CapturedProgram::Unit* unit = units.empty() ? nullptr : &units.at(builds.size());
    BuildRequest& build = builds.emplace_back(BuildRequest{.driverVariables = context.settings.driverEnvironment});
    build.source = unit != nullptr ? readFile(input.capturedProgramDirectory / unit->file)
                                   : std::string(context.unpatched.getContent(part));
    build.options = unit != nullptr ? unit->options : joinStrings(context.unpatched.getOptions());
    if (input.testCase.getLinkOptions()) build.embeddedHeaders.emplace();
  }
  return builds;
}

/// Saves the patched text of each source of `workaround`, and a `workarounds.json` with one override per source.
void saveSourceOverrides(const Workaround& workaround, const OptionChanges& optionChanges, const FixContext& context) {
  std::map<std::string, std::string> earlierHeaders;
  for (const auto& [name, copies] : context.earlierChanges)
    if (name.starts_with('/') && !workaround.source.files.contains(name))
      earlierHeaders[name] = copies.begin()->second.after;
  const TestCase patched = PatchBuilder::replaceFiles(workaround.source.patched, earlierHeaders);
  const auto originalLookups = requireResponse(context.frontend.sendRequest(context.unpatched, HeaderLookupsRequest{}),
                                               "list the included headers");
  const auto patchedLookups =
      requireResponse(context.frontend.sendRequest(patched, HeaderLookupsRequest{}), "list the included headers");
  std::vector<SourceOverride> overrides;
  for (const BuildRequest& build : getBuildRequests(context)) {
    const size_t index = overrides.size();
    SourceOverride& sourceOverride = overrides.emplace_back();
    sourceOverride.droppedOptions = optionChanges.removed;
    sourceOverride.addedOptions = optionChanges.added;
    sourceOverride.device = context.result.device->getFullName();
    sourceOverride.driverVersion = context.result.device->driverVersion;
    sourceOverride.sourceDigest = computeDigest(build.source);
    sourceOverride.optionsDigest = SourceOverride::computeOptionsDigest(build);
    sourceOverride.headerLookups = originalLookups.at(index);
    sourceOverride.file = fmt::format("workaround/source-{}.cl", index + 1);
    const auto source = inlinePatchedHeaders(patched, patched.getUnits().at(index), patchedLookups.at(index));
    sourceOverride.isPreprocessed = !source;
    context.outputDirectory.saveFile(
        sourceOverride.file, source ? std::string_view(*source)
                                    : workaround.preprocessed.getContent(workaround.preprocessed.getUnits().at(index)));
    // In a captured source, absolute include paths were rewritten to be relative to the root directory.
    if (source && build.source != context.unpatched.getContent(context.unpatched.getUnits().at(index)))
      sourceOverride.addedOptions.emplace_back("-I/");
  }
  context.outputDirectory.saveFile(SourceOverride::fileName, SourceOverride::formatJson(overrides));
}

/// Returns the user's files that `workaround` or an earlier workaround changes.
ChangedFiles getChangedFiles(const Workaround& workaround, const FixContext& context) {
  std::map<std::string, ChangedFiles> filesByName = context.earlierChanges;
  for (const auto& [name, file] : workaround.source.files) {
    if (!filesByName.contains(name))
      for (const fs::path& path : findSourceFiles(context.input, name, context.settings.capture.program))
        filesByName[name][path] = file;
    for (auto& [path, changed] : filesByName[name]) changed.after = file.after;
  }
  ChangedFiles files;
  for (const auto& [name, copies] : filesByName)
    for (const auto& [path, file] : copies) files[context.resultDirectory.replaceStagingPaths(path)] = file;
  return files;
}

} // namespace

FixedInput saveWorkaround(const Workaround& workaround, const WorkaroundVerification& verification,
                          const FixContext& context) {
  auto& summaryLines = context.result.summaryLines;
  const FixedInput* baseFix = context.earlierFixes.sameBuild;
  FixedInput fixed{context.outputDirectory.getPath(),
                   baseFix != nullptr ? baseFix->rewrites : std::vector<std::string>{},
                   verification.isComplete() && (baseFix == nullptr || baseFix->wasRun),
                   getChangedFiles(workaround, context),
                   replaceLaunch(workaround.preprocessed, TestCase()).getText(),
                   computeOptionChanges(context.unpatched, workaround.source.patched)};
  for (const std::string& name : workaround.rewrites)
    if (!std::ranges::contains(fixed.rewrites, name)) fixed.rewrites.push_back(name);
  if (!fixed.files.empty()) {
    const PatchFile patch(fixed.files);
    context.outputDirectory.saveFile("workaround.patch", patch.getText());
    summaryLines.emplace_back(
        "patch", fmt::format("{}  ({})", patch.getCommand(context.outputDirectory.getPath() / "workaround.patch"),
                             joinStrings(fixed.rewrites, ", ")));
  }
  if (const std::string scope = workaround.source.guard.describeScope(); !scope.empty())
    summaryLines.emplace_back("applies", scope);
  if (context.result.device) saveSourceOverrides(workaround, fixed.optionChanges, context);
  if (!fixed.optionChanges.isEmpty()) {
    const std::string options =
        joinStrings(context.input.capturedProgramDirectory.empty()
                        ? workaround.source.patched.getOptions()
                        : fixed.optionChanges.applyToOptions(splitOptions(
                              CapturedProgram::load(context.input.capturedProgramDirectory).units.front().options)));
    context.outputDirectory.saveFile("workaround.options", options + "\n");
    summaryLines.emplace_back("build", "with the options " + options);
  }
  summaryLines.emplace_back("checked", verification.describeResult());
  summaryLines.emplace_back("cost", "the run time was not measured");
  context.result.workaround = {fixed.rewrites, fixed.wasRun};
  return fixed;
}

void saveRejectedWorkaround(const Workaround& workaround, const WorkaroundVerification::Difference& difference,
                            unsigned rejectedIndex, const FixContext& context) {
  const fs::path stem = fmt::format("rejected-{}/kernel", rejectedIndex);
  saveAsInput(difference.patched, stem, context.outputDirectory, context.frontend);
  context.result.summaryLines.emplace_back(
      "rejected",
      fmt::format(
          "{} avoids the failure, but the launch of {} then fails with {}. To reduce that failure, run: clreduce {}",
          joinStrings(workaround.rewrites, ", "), difference.kernelName, difference.description,
          quoteForShell((context.outputDirectory.getPath() / stem).string() + ".sim")));
}

} // namespace clreduce
