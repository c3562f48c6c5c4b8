#include "reducer/cli/rechecker.h"

#include "common/shell_words.h"
#include "oracle/drivers.h"
#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"
#include "reducer/reduce/preflight.h"

#include <mutex>

namespace clreduce {

/// Returns the P:D index of the installed device that corresponds to `savedDevice`. Falls back to the platform name,
/// since a driver update may rename a device but rarely its platform.
std::string Rechecker::findMatchingDevice(const DeviceInfo& savedDevice, const Settings& settings) {
  const std::scoped_lock lock(deviceListMutex_);
  if (!deviceLists_.contains(settings.driverEnvironment))
    deviceLists_.emplace(settings.driverEnvironment, DeviceList::discoverDevices(settings.createTarget()));
  const DeviceList& list = deviceLists_.at(settings.driverEnvironment);
  const std::string& library = savedDevice.library;
  const Device* deviceWithSameName = nullptr;
  bool isInstalled = false;
  for (const Device& candidate : list.devices) {
    isInstalled = isInstalled || candidate.info.library == library;
    if (candidate.info.getFullName() == savedDevice.getFullName() &&
        (deviceWithSameName == nullptr || candidate.info.library == library))
      deviceWithSameName = &candidate;
  }
  // Do not substitute another driver version, whose result would not apply. Do not load the saved library either, since
  // the directory is untrusted.
  if (!isInstalled && settings.oracleCommand.empty() && fs::exists(library) && !library.empty())
    throw Error(ExitCode::OracleUnavailable,
                "the saved result's driver is not registered. Specify that driver or another one: --device {}",
                quoteForShell(library));
  return deviceWithSameName != nullptr ? deviceWithSameName->indexPair
                                       : list.findDevice(savedDevice.platform).indexPair;
}

/// Returns the settings for rechecking `result` on `device`. The saved result is untrusted, so only the command line
/// can disable the sandbox.
Settings Rechecker::createSettings(const SavedResult& result, const std::string& device) {
  Settings settings = commandLineSettings_;
  ReductionOptions& reductionOptions = settings;
  reductionOptions = result.getOptions();
  reductionOptions.usesSandbox = commandLineSettings_.usesSandbox;
  reductionOptions.buildOptions.clear(); // The build options are read from the options file next to each kernel.
  reductionOptions.keptDeclarations.clear();
  std::erase_if(reductionOptions.driverEnvironment, [&](const auto& variable) {
    return !isDriverVariable(variable.first) || commandLineSettings_.driverEnvironment.contains(variable.first);
  });
  reductionOptions.driverEnvironment.insert(commandLineSettings_.driverEnvironment.begin(),
                                            commandLineSettings_.driverEnvironment.end());
  reductionOptions.lastStage =
      result.isRunStageFailure() ? Stage::Run : std::clamp(reductionOptions.lastStage, Stage::Build, Stage::Reload);
  reductionOptions.failureKinds = result.isWrongResult() ? std::set{OutcomeKind::WrongResult} : std::set<OutcomeKind>{};
  if (commandLineSettings_.hasExplicitDevice) reductionOptions.command = reductionOptions.script.first = "";
  settings.hasExplicitStage = settings.sandboxesScript = true;
  const std::optional<DeviceInfo> savedDevice = result.getDevice();
  settings.device = device.empty() && savedDevice ? findMatchingDevice(*savedDevice, settings) : device;
  return settings;
}

/// Throws if the sandbox is enabled, but this machine cannot enforce it for a saved command or script.
void Rechecker::requireEnforcedSandbox() {
  if (!commandLineSettings_.usesSandbox) return;
  const std::scoped_lock lock(sandboxProbeMutex_);
  if (!unenforcedRestrictions_) {
    // A worker reports its restrictions when it has started, so a trusted command runs before any saved one.
    SchedulerClient(scheduler_)
        .execute(commandLineSettings_.createTarget(CommandTarget{"true {}"}), createHealthCheckJob());
    unenforcedRestrictions_ = scheduler_.getUnenforcedRestrictions();
  }
  if (!unenforcedRestrictions_->empty())
    throw Error(ExitCode::OracleUnavailable,
                "on this machine the saved command could {}. If you trust the directory, add --no-sandbox",
                joinStrings(*unenforcedRestrictions_, " and "));
}

/// Tests the input of `settings`, a kernel of `result`. Returns its failure signature, or std::nullopt if it passes.
std::optional<std::string> Rechecker::findCurrentFailure(Settings settings, const SavedResult& result) {
  Input input = readInput(settings);
  FrontendClient frontend(scheduler_.getFrontendPool());
  SchedulerClient executor(scheduler_);
  Preflight preflight(settings, input, frontend, executor);
  if (settings.usesCommandOrScript()) requireEnforcedSandbox();
  const TestCase testCase = preflight.createInitialTestCase();
  for (unsigned remainingRuns = result.getFailureCount().getRunsToReproduce(); remainingRuns > 0; --remainingRuns) {
    const ExecutionResult execution = preflight.runInNewProcess(testCase);
    if (execution.kind == OutcomeKind::InvalidTest || execution.kind == OutcomeKind::Inconclusive)
      preflight.rejectInput(execution);
    if (!execution.isFailure()) continue;
    const bool matchesUserCriterion =
        settings.hasMatchOrSignature() && preflight.getConfig().criterion.matchesResult(execution);
    if (!mayBeCompileError(execution) || matchesUserCriterion) return execution.signature;
    preflight.requireHealthyCompiler(execution.stage);
    const ValidationResult& validation = preflight.validateInput();
    if (!validation.missingInclude.empty())
      throw Error(ExitCode::OracleUnavailable, "the kernel now includes '{}', which was not saved",
                  validation.missingInclude);
    if (!preflight.findSourceFault(execution, /*isSelectedByUser=*/false)) return execution.signature;
  }
  if (settings.usesSandbox && !settings.script.first.empty())
    throw Error(ExitCode::OracleUnavailable,
                "the saved script reports no failure, but may need to write outside the sandbox. If you trust the "
                "directory, add --no-sandbox");
  return std::nullopt;
}

KernelRecheck Rechecker::recheckKernel(const Settings& settings, const SavedResult& result) {
  try {
    return {.failure = findCurrentFailure(settings, result)};
  } catch (const InputInconclusiveError& error) {
    return {.inconclusiveReason = error.what()};
  }
}

RecheckResult Rechecker::recheckGroup(const ResultGroup& group, const std::string& device) {
  RecheckResult current;
  auto reducedTask = startTask([&] {
    const SavedResult result = SavedResult::load(group.front());
    Settings settings = createSettings(result, device);
    settings.input = result.getReducedPath();
    settings.buildOptions = result.getBuildOptions();
    return recheckKernel(settings, result);
  });
  auto originalsTask = startTask([&] {
    for (const fs::path& directory : group) {
      const SavedResult result = SavedResult::load(directory);
      if (!fs::exists(result.getOriginalPath())) continue;
      Settings settings = createSettings(result, device);
      settings.input = result.getOriginalPath();
      current.originalDirectory = settings.input.parent_path();
      KernelRecheck outcome = recheckKernel(settings, result);
      const bool fails = outcome.failure.has_value();
      if (fails || outcome.inconclusiveReason) current.original = std::move(outcome);
      if (fails) break;
    }
  });
  current.reduced = reducedTask.takeResult();
  originalsTask.waitForResult();
  for (const auto& reason : {current.reduced.inconclusiveReason, current.original.inconclusiveReason})
    if (reason && current.isFixed()) throw Error(ExitCode::OracleUnavailable, "{}", *reason);
  return current;
}

} // namespace clreduce
