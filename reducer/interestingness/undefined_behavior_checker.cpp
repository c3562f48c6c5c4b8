#include "reducer/interestingness/undefined_behavior_checker.h"

#include "common/error.h"
#include "reducer/interestingness/criterion.h"
#include "reducer/interestingness/reference_jobs.h"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/regex.hpp>

namespace clreduce {

namespace {

ExecutionResult createUncheckableResult(std::string_view detail,
                                        InvalidTestReason reason = InvalidTestReason::Uncheckable) {
  return createInvalidTestResult(reason, fmt::format("Oclgrind cannot run it{}", detail));
}

bool hasExceededCheckLimits(const ExecutionResult& result) {
  return result.kind == OutcomeKind::Inconclusive &&
         (getInvalidTestReason(result) == InvalidTestReason::CheckTimeout ||
          getInvalidTestReason(result) == InvalidTestReason::CheckOutOfMemory);
}

/// Returns the check timeout for candidates derived from a test case whose check took `seconds`.
double computeCheckTimeout(double seconds) { return std::max(0.4, 4 * seconds); }

Geometry createSmallGroupGeometry(Geometry geometry) {
  constexpr uint64_t maxWorkItems = 4; // The maximum number of work-items in each dimension.
  for (size_t dimension = 0; dimension < 3; ++dimension)
    geometry.local[dimension] = geometry.global[dimension] = std::min(geometry.global[dimension], maxWorkItems);
  return geometry;
}

/// Returns `launch` with its buffers truncated to about `maxBytes`. Oclgrind's race detector needs 50 bytes for each
/// byte of a buffer, even if the kernel never accesses that byte.
std::shared_ptr<Launch> truncateBuffers(const Launch& launch, uint64_t maxBytes) {
  auto truncated = std::make_shared<Launch>(Launch{launch.kernel, launch.geometry});
  for (const Parameter& parameter : launch.kernel.parameters) {
    const Argument& argument = launch.arguments[truncated->arguments.size()];
    const uint64_t retainedBytes =
        std::max(maxBytes / parameter.size + 1, computeVolume(launch.geometry.global)) * parameter.size;
    const bool shouldTruncate =
        parameter.kind == Parameter::Kind::Buffer && retainedBytes < argument.size && argument.sharedBufferId == 0;
    truncated->arguments.push_back(
        shouldTruncate ? Argument{argument.type, retainedBytes, argument.bytes.substr(0, retainedBytes)} : argument);
  }
  return truncated;
}

/// Returns the buffer offset of the invalid access that Oclgrind reports in `output`, or std::nullopt if it reports
/// none.
std::optional<uint64_t> parseInvalidAccessOffset(const std::string& output) {
  static const boost::regex accessPattern(
      R"(\AInvalid \w+ of size \d+ at (?:global|constant) memory address 0x\w+?(\w{12})$)");
  const std::string text = boost::trim_left_copy(output);
  boost::smatch match;
  return boost::regex_search(text, match, accessPattern) ? std::optional(std::stoull(match[1], nullptr, 16))
                                                         : std::nullopt;
}

/// Returns the text between the first `marker` in `printed` and the end of that line, or std::nullopt if no run-time
/// check printed `marker`.
std::optional<std::string> findRuntimeCheckReport(std::string_view printed, std::string_view marker) {
  const size_t offset = printed.find(marker);
  if (offset == std::string_view::npos) return std::nullopt;
  const std::string_view rest = printed.substr(offset + marker.size(), 400);
  return std::string(rest.substr(0, rest.find('\n')));
}

} // namespace

std::optional<ExecutionResult> parseOclgrindError(const ExecutionResult& oclgrindResult) {
  static const boost::regex headlinePattern(R"(^(?!\d+ warnings? generated)(\S[^\n]*))");
  static const boost::regex locationPattern(R"(At line (\d+) \(column \d+\) of (?:\./)?([^\s:]+))");
  static const boost::regex addressPattern(R"( at (?:\w+ memory )?address 0x\w+)");
  boost::smatch match;
  if (!boost::regex_search(oclgrindResult.output, match, headlinePattern)) return std::nullopt;
  if (match.str(1).contains("FATAL ERROR"))
    return createUncheckableResult(":\n" + formatOutputExcerpt(oclgrindResult.output));
  const std::string description = boost::regex_replace(match.str(1), addressPattern, "");
  return createInvalidTestResult(InvalidTestReason::UndefinedBehavior,
                                 boost::regex_search(oclgrindResult.output, match, locationPattern)
                                     ? fmt::format("{}:{}: {}", match.str(2), match.str(1), description)
                                     : description);
}

ExecutionResult createInvalidTestResult(InvalidTestReason reason, std::string message) {
  ExecutionResult result;
  result.kind = reason == InvalidTestReason::UndefinedBehavior ? OutcomeKind::InvalidTest : OutcomeKind::Inconclusive;
  result.stage = Stage::Run;
  result.code = static_cast<int>(reason);
  result.output = std::move(message);
  return result;
}

ExecutionResult UndefinedBehaviorChecker::checkLaunch(const TestCase& testCase,
                                                      const std::shared_ptr<const Launch>& launch,
                                                      std::optional<double> expectedSeconds, bool requiresFullCheck) {
  // The factor that is applied to --timeout, because Oclgrind is slower than a real device.
  constexpr double simulatorSlowdown = 5;
  const LaunchTestConfig& launchConfig = config_.launchConfig;
  if (!launchConfig.ubChecker) return ExecutionResult{.kind = OutcomeKind::Pass};
  const bool isCached =
      lastPass_.first == testCase.getText() && !(requiresFullCheck && lastPass_.second.differential.isPartiallyChecked);
  if (isCached) return lastPass_.second;
  const auto response = frontend_.instrumentTestCase(testCase);
  if (!response) return createUncheckableResult(", because Clang crashes or times out on it.");
  const InstrumentedSources& instrumented = *response;
  if (instrumented.checkedText.empty())
    return createUncheckableResult(", because Clang rejects it. " + instrumented.staticUbDiagnostic);
  if (!instrumented.staticUbDiagnostic.empty())
    return createInvalidTestResult(InvalidTestReason::UndefinedBehavior, instrumented.staticUbDiagnostic);

  const Job job = createReferenceJob(instrumented.checkedText, {});
  const Limits limits{expectedSeconds ? computeCheckTimeout(*expectedSeconds)
                                      : simulatorSlowdown * config_.userLimits.timeoutSeconds,
                      config_.userLimits.memoryBytes};
  const Geometry smallGeometry = createSmallGroupGeometry(launch->geometry);
  const bool mayBeExpensive =
      !requiresFullCheck && !expectedSeconds && (launchConfig.partialUbCheckSeconds || !launchConfig.deviceSeconds) &&
      smallGeometry.global != launch->geometry.global && launch->kernel.requiredWorkGroupSize == Range{};
  ExecutionResult result = (mayBeExpensive ? checkExpensiveLaunch(job, *launch, smallGeometry, limits)
                                           : checkLocalSizes(job, *launch, limits));
  // Oclgrind 21.10 falsely reports the results of some image reads as uninitialised.
  if (instrumented.readsImages && result.kind == OutcomeKind::InvalidTest &&
      boost::icontains(result.output, "uninitialized"))
    return createUncheckableResult(
        ", because Oclgrind cannot distinguish an image pixel from an uninitialised value:\n" +
        formatOutputExcerpt(result.output));
  if (result.kind == OutcomeKind::Pass) lastPass_ = {testCase.getText(), result};
  return result;
}

ExecutionResult UndefinedBehaviorChecker::checkExpensiveLaunch(const Job& job, const Launch& launch,
                                                               Geometry smallGeometry, Limits fullLimits) {
  // Higher limits would slow down every candidate, and lower limits would leave more checks partial.
  constexpr Limits quickLimits{2, uint64_t{1} << 30};
  const LaunchTestConfig& launchConfig = config_.launchConfig;
  ExecutionResult smallGroupResult =
      checkLocalSizes(job, launch,
                      {launchConfig.partialUbCheckSeconds ? computeCheckTimeout(*launchConfig.partialUbCheckSeconds)
                                                          : quickLimits.timeoutSeconds,
                       quickLimits.memoryBytes},
                      smallGeometry);
  if (launchConfig.partialUbCheckSeconds && hasExceededCheckLimits(smallGroupResult)) return smallGroupResult;
  ExecutionResult fullLaunchResult = checkLocalSizes(job, launch, quickLimits);
  if (!hasExceededCheckLimits(fullLaunchResult)) return fullLaunchResult;
  // A small work-group would miss an out-of-bounds access to a buffer that the search has shrunk.
  for (size_t argumentIndex = 0; argumentIndex < launch.arguments.size(); ++argumentIndex)
    if (const auto originalSize = launchConfig.argumentSizes.find(launch.kernel.parameters[argumentIndex].name);
        originalSize != launchConfig.argumentSizes.end() && launch.arguments[argumentIndex].size < originalSize->second)
      return fullLaunchResult;
  // An input that fails in a small work-group may depend on its work-group size, so check the full launch.
  if (smallGroupResult.kind != OutcomeKind::Pass && !launchConfig.partialUbCheckSeconds)
    return checkLocalSizes(job, launch, fullLimits);
  smallGroupResult.differential.isPartiallyChecked = true;
  return smallGroupResult;
}

ExecutionResult UndefinedBehaviorChecker::checkLocalSizes(Job job, const Launch& launch, Limits limits,
                                                          std::optional<Geometry> geometry) {
  job.limits = limits;
  // Oclgrind's default local size is 1, so also check the largest local size that a driver may choose.
  std::optional<Task<ExecutionResult>> largeGroupRun;
  if (const auto sizes = getAlternativeLocalSizes(launch, maxKnownWorkGroupSize); !geometry && !sizes.empty())
    largeGroupRun = startTask([&, size = sizes.front()] {
      return runOclgrind(job, launch, {launch.geometry.global, size, launch.geometry.offset});
    });
  Task<ExecutionResult> mainRun =
      startTask([&] { return runOclgrind(job, launch, geometry.value_or(launch.geometry)); });
  if (largeGroupRun)
    if (ExecutionResult result = largeGroupRun->takeResult(); result.kind != OutcomeKind::Pass) return result;
  return mainRun.takeResult();
}

ExecutionResult UndefinedBehaviorChecker::runOclgrind(Job job, const Launch& launch, Geometry geometry) {
  const Limits limits = job.limits;
  ExecutionResult result;
  uint64_t maxArgumentSize = 0;
  for (const Argument& argument : launch.arguments) maxArgumentSize = std::max(maxArgumentSize, argument.size);
  for (uint64_t retainedBytes = uint64_t{256} << 10;;) {
    job.launch = truncateBuffers(launch, retainedBytes);
    job.launch->geometry = geometry;
    result = executor_.execute(*config_.launchConfig.ubChecker, job);
    const auto offset = parseInvalidAccessOffset(result.output);
    if (!offset || *offset >= maxArgumentSize || retainedBytes >= maxArgumentSize) break;
    retainedBytes = std::max(2 * retainedBytes, *offset + *offset / 4);
  }
  for (size_t argumentIndex = 0; argumentIndex < result.launchOutputs.outputs.size(); ++argumentIndex)
    if (std::string& output = result.launchOutputs.outputs[argumentIndex]; !output.empty())
      output.append(launch.arguments[argumentIndex].bytes, output.size());
  if (const auto report =
          findRuntimeCheckReport(result.launchOutputs.printfOutput, InstrumentedSources::undefinedBehaviorPrefix))
    return createInvalidTestResult(InvalidTestReason::UndefinedBehavior, *report);
  if (const auto oclgrindError =
          result.stage == Stage::Run && result.kind != OutcomeKind::Error ? parseOclgrindError(result) : std::nullopt)
    return *oclgrindError;
  if (const auto report =
          findRuntimeCheckReport(result.launchOutputs.printfOutput, InstrumentedSources::suspectedBehaviorPrefix))
    return createInvalidTestResult(InvalidTestReason::SuspectedUndefinedBehavior,
                                   "its behaviour may be undefined: " + *report);
  if (result.kind == OutcomeKind::Hang)
    return createInvalidTestResult(
        InvalidTestReason::CheckTimeout,
        fmt::format(
            "it does not terminate on Oclgrind within {:g} s. If it is only slow, shrink the launch or raise --timeout",
            limits.timeoutSeconds));
  if (result.kind == OutcomeKind::Oom)
    return createUncheckableResult(" within the memory limit. Shrink the launch, or raise --memory",
                                   InvalidTestReason::CheckOutOfMemory);
  return result.kind == OutcomeKind::Pass
             ? result
             : createUncheckableResult(fmt::format(" ({}):\n{}", result.signature, formatOutputExcerpt(result.output)));
}

} // namespace clreduce
