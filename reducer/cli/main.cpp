// The entry point of clreduce: dispatches to a subcommand, and maps exceptions to exit codes.
#include "common/async/event_loop.h"
#include "oracle/client/connection.h"
#include "oracle/client/devices.h"
#include "reducer/batch/batch.h"
#include "reducer/cli/commands.h"
#include "reducer/fix/fix.h"
#include "reducer/reduce/reduction.h"

namespace clreduce {
namespace {

ExitCode listDevices(const Settings& settings) {
  const DeviceList list = DeviceList::discoverDevices(settings.createTarget());
  if (list.devices.empty()) list.findDevice("");
  fmt::print("{}\n", list.formatTable());
  return ExitCode::Success;
}

ExitCode listPasses() {
  for (const Pass& pass : getAllPasses()) fmt::print("{:<18}{}\n", pass.name, pass.summary);
  return ExitCode::Success;
}

ExitCode convertStatusToExitCode(ReductionResult::Status status) {
  constexpr std::array exitCodes{ExitCode::Success, ExitCode::Interrupted, ExitCode::BudgetExhausted};
  return exitCodes.at(static_cast<size_t>(status));
}

ExitCode runReduceCommand(const Settings& settings) {
  Scheduler scheduler(getSchedulerCapacity(settings));
  Reduction reduction(scheduler, settings);
  const ReductionResult& result = reduction.run();
  fmt::print("{}", result.formatSummary(reduction.getOutputPath()));
  std::fflush(stdout);
  return convertStatusToExitCode(result.status);
}

ExitCode runFixCommand(const Settings& settings) {
  if (settings.input.empty()) return fixProgram(settings);
  const FixResult fixResult = fixInput(settings);
  return fixResult.status == ReductionResult::Status::Complete && !fixResult.workaround
             ? ExitCode::NotFailing
             : convertStatusToExitCode(fixResult.status);
}

/// Merges the remote machine's driver variables into `settings`, overriding local values. Local variables that select a
/// device are dropped.
void mergeRemoteVariables(Settings& settings) {
  Environment variables = getMachine(settings.oracleCommand).driverVariables;
  std::erase_if(settings.driverEnvironment,
                [](const auto& variable) { return isDeviceSelectorVariable(variable.first); });
  variables.merge(settings.driverEnvironment);
  settings.driverEnvironment = std::move(variables);
}

ExitCode dispatchCommand(Settings settings) {
  cancelOnSignals();
  if (settings.budget) cancelAfter(*settings.budget);
  if (!settings.oracleCommand.empty()) mergeRemoteVariables(settings);
  switch (settings.action) {
  case Settings::Action::Reduce: return runReduceCommand(settings);
  case Settings::Action::Check: return runCheckCommand(settings);
  case Settings::Action::Devices: return listDevices(settings);
  case Settings::Action::Passes: return listPasses();
  case Settings::Action::Capture: return runCaptureCommand(settings);
  case Settings::Action::Batch: return runBatch(settings);
  case Settings::Action::Recheck: return runRecheckCommand(settings);
  case Settings::Action::Fix: return runFixCommand(settings);
  case Settings::Action::Exec: return runWithWorkarounds(settings);
  }
  return ExitCode::UsageError;
}

int reportFatalError(ExitCode status, std::string_view message) {
  writeAll(STDERR_FILENO, fmt::format("clreduce: {}\n", message.substr(0, message.find_last_not_of('\n') + 1)));
  return static_cast<int>(status);
}

} // namespace
} // namespace clreduce

int main(int argc, char** argv) {
  using namespace clreduce;
  try {
    const auto settings = parseCommandLine(argc, argv);
    return static_cast<int>(settings ? dispatchCommand(*settings) : ExitCode::Success);
  } catch (const CancelledError& cancellation) {
    return cancellation.isBudgetExhausted
               ? reportFatalError(ExitCode::BudgetExhausted,
                                  "the time budget expired before a new result was found. Increase --budget")
               : reportFatalError(ExitCode::Interrupted, "interrupted");
  } catch (const ConnectionLostError& connectionError) {
    return reportFatalError(ExitCode::OracleUnavailable, connectionError.what());
  } catch (const Error& error) {
    return reportFatalError(error.getExitCode(), error.what());
  } catch (const std::exception& error) {
    return reportFatalError(ExitCode::UsageError, error.what());
  }
}
