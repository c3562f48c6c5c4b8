// Implements `clreduce check`.
#include "common/units.h"
#include "reducer/cli/commands.h"
#include "reducer/input/resources.h"
#include "reducer/reduce/preflight.h"

namespace clreduce {

ExitCode runCheckCommand(Settings settings) {
  Input input = readInput(settings);
  Scheduler scheduler(getSchedulerCapacity(settings));
  FrontendClient frontend(scheduler.getFrontendPool());
  SchedulerClient executor(scheduler);
  Preflight preflight(settings, input, frontend, executor);
  const ExecutionResult result = preflight.runInNewProcess(preflight.createInitialTestCase(), true);
  const TestStatus status = getTestStatus(preflight.getConfig().criterion.classifyResult(result));
  if (status == TestStatus::Invalid) preflight.rejectInput(result);
  fmt::print("kind: {}\nstage: {}\n", getKindName(result.kind), getStageName(result.stage));
  if (result.isFailure()) fmt::print("signature: {}\n", result.signature);
  if (status != TestStatus::Inconclusive)
    fmt::print("time: {:.2f} s\npeak memory: {}\n", result.seconds, formatByteSize(result.peakBytes));
  if (result.kind == OutcomeKind::WrongResult)
    fmt::print("against {}:\n{}\n", preflight.getConfig().launchConfig.referenceDescription,
               formatOutputExcerpt(result.output));
  if (result.kind == OutcomeKind::WrongResult && !result.differential.excludedOutputs.empty())
    fmt::print("left out: {}\n", result.differential.excludedOutputs);
  std::fflush(stdout);
  if (status != TestStatus::Interesting) preflight.rejectInput(result);
  if (mayBeCompileError(result)) preflight.requireHealthyCompiler(result.stage);
  preflight.requireCompilerBug(result);
  return ExitCode::Success;
}

} // namespace clreduce
