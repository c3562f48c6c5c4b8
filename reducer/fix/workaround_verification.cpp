#include "reducer/fix/workaround_verification.h"

#include "common/clock.h"
#include "passes/frontend/launch_settings.h"
#include "reducer/fix/launch_comparator.h"
#include "reducer/input/launch.h"
#include "reducer/report/call_graph.h"

namespace clreduce {
namespace {

/// Returns the token spellings of each function in `preprocessed`, keyed by name. All other declarations have the key
/// "".
std::map<std::string_view, std::vector<std::string_view>> collectDeclarationTokens(const TestCase& preprocessed) {
  std::map<std::string_view, std::vector<std::string_view>> tokensByName;
  for (TopLevelDeclarations::Entry entry : TopLevelDeclarations(preprocessed).entries)
    for (auto& spellings = tokensByName[entry.name]; entry.span; ++entry.span.first)
      spellings.push_back(preprocessed.getSpelling(entry.span.first));
  return tokensByName;
}

/// Removes from `kernels` those whose results cannot differ between the preprocessed test cases `before` and `after`.
void removeUnaffectedKernels(std::vector<Kernel>& kernels, const TestCase& before, const TestCase& after) {
  auto oldDeclarations = collectDeclarationTokens(before);
  std::set<std::string_view> changedNames;
  for (const auto& [name, spellings] : collectDeclarationTokens(after))
    if (oldDeclarations[name] != spellings) changedNames.insert(name);
  const auto affectedNames = addTransitiveCallers(std::move(changedNames), after, TopLevelDeclarations(after));
  const bool mayAffectAnyKernel = before.getOptions() != after.getOptions() || affectedNames.contains("");
  if (!mayAffectAnyKernel)
    std::erase_if(kernels, [&](const Kernel& kernel) { return !affectedNames.contains(kernel.name); });
}

std::string getLaunchedKernelName(const TestCase& testCase) {
  const auto launches = testCase.getSettings("launch");
  return launches.empty() ? "" : splitSetting(launches.front()).first;
}

/// Returns a copy of `originalCase` with a derived launch for each kernel that `workaround` may affect and that
/// `originalCase` does not launch. Appends to `skipReasons` if no launch can be derived.
std::vector<TestCase> deriveLaunches(const Settings& settings, const Input& input, const TestCase& originalCase,
                                     const Workaround& workaround, FrontendClient& frontend,
                                     std::vector<std::string>& skipReasons) {
  const auto response = frontend.sendRequest(originalCase, KernelsRequest{});
  if (!response) {
    skipReasons.emplace_back("Clang crashed or timed out while listing the kernels");
    return {};
  }
  const std::vector<Kernel>& kernels = *response;
  std::vector<Kernel> affectedKernels = kernels;
  removeUnaffectedKernels(affectedKernels, frontend.flattenTestCase(originalCase), workaround.preprocessed);
  const std::string launchedKernelName = getLaunchedKernelName(originalCase);
  const TestCase source = replaceLaunch(originalCase, originalCase.replaceText(""));
  std::vector<TestCase> originals;
  for (const Kernel& kernel : affectedKernels) {
    if (kernel.name == launchedKernelName) continue;
    try {
      Settings::Run runSettings =
          kernel.name == settings.run.kernel || kernels.size() == 1 ? settings.run : Settings::Run{};
      runSettings.kernel = kernel.name;
      originals.push_back(addLaunchSettings(
          source, chooseLaunch(kernels, launchedKernelName.empty() ? input : Input{source}, runSettings)));
    } catch (const Error&) {
      skipReasons.push_back(fmt::format("{}: no launch can be derived", kernel.name));
    }
  }
  return originals;
}

} // namespace

WorkaroundVerification WorkaroundVerification::verifyLaunches(const Settings& settings, const Input& input,
                                                              const TestCase& originalCase,
                                                              const Workaround& workaround, FrontendClient& frontend,
                                                              Executor& executor) {
  using Result = LaunchComparison::Result;
  constexpr double maxDerivedLaunchSeconds = 15; // This budget covers all derived launches.
  if (settings.usesCommandOrScript()) return {.skipReasons = {"an offline compiler or script cannot launch kernels"}};
  if (settings.hasExplicitStage && settings.lastStage != Stage::Run)
    return {.skipReasons = {"--stage excludes the run stage"}};
  WorkaroundVerification verification;
  const auto compareLaunches = [&](const std::vector<TestCase>& originals, LaunchSource launchSource) {
    std::optional<LaunchComparator> comparator;
    try {
      if (!originals.empty()) comparator.emplace(settings, originals.front(), launchSource, frontend, executor);
    } catch (const Error& error) {
      verification.skipReasons.emplace_back(error.what());
      return;
    }
    for (const double deadline = getMonotonicSeconds() + maxDerivedLaunchSeconds;
         const TestCase& original : originals) {
      const std::string name = getLaunchedKernelName(original);
      const TestCase patched = replaceLaunch(workaround.preprocessed, original);
      const LaunchComparison comparison =
          getMonotonicSeconds() < deadline
              ? comparator->compareLaunch(original, patched, fs::path(input.name).filename())
              : LaunchComparison{Result::NotCompared, "the time budget for launches was exhausted"};
      if (comparison.result == Result::Agrees) verification.agreeingKernels.push_back(name);
      if (comparison.result == Result::NotCompared)
        verification.skipReasons.push_back(name + ": " + comparison.description);
      if (comparison.result != Result::Differs) continue;
      verification.difference = {name, comparison.description, patched};
      break;
    }
  };
  if (!originalCase.getSettings("launch").empty()) compareLaunches({originalCase}, LaunchSource::UserProvided);
  if (!verification.difference)
    compareLaunches(deriveLaunches(settings, input, originalCase, workaround, frontend, verification.skipReasons),
                    LaunchSource::Derived);
  return verification;
}

std::string summarizeReasons(const std::vector<std::string>& reasons) {
  constexpr size_t maxReasonCount = 2;
  const size_t count = std::min(reasons.size(), maxReasonCount);
  const std::string text = joinStrings({reasons.begin(), reasons.begin() + static_cast<long>(count)}, "; ");
  return count < reasons.size() ? fmt::format("{}; and {} more", text, reasons.size() - count) : text;
}

std::string WorkaroundVerification::describeResult() const {
  std::string text = "the workaround passes every build stage";
  if (!agreeingKernels.empty())
    text += fmt::format(", and on the device {} gave the same results as the original on the reference",
                        joinStrings(agreeingKernels, ", "));
  if (skipReasons.empty())
    return text +
           (agreeingKernels.empty() ? ". The modified code is unreachable from every kernel, so none was run" : "");
  return fmt::format("{}. Results were NOT compared ({})", text, summarizeReasons(skipReasons));
}

} // namespace clreduce
