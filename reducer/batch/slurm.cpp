#include "reducer/batch/slurm.h"

#include "common/async/event_loop.h"
#include "common/build_options.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/shell_words.h"
#include "oracle/client/processes.h"
#include "reducer/store/journal.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

namespace clreduce {

namespace {

/// Unsets variables such as SQUEUE_STATES and SCANCEL_PARTITION, which would hide the batch's jobs from `squeue` and
/// `scancel`.
void unsetJobFilterVariables() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry)
    if (const std::string_view variable = *entry; variable.starts_with("SQUEUE_") || variable.starts_with("SCANCEL_"))
      names.emplace_back(variable.substr(0, variable.find('=')));
  for (const std::string& name : names) unsetenv(name.c_str());
}

/// Returns true if a job named `jobName` is queued or running, or if the controller does not respond. Updates
/// `lastResponseTime`, and throws once the controller has been unresponsive for an hour.
bool mayHaveQueuedJobs(const std::string& jobName, double& lastResponseTime) {
  constexpr double controllerTimeoutSeconds = 3600; // The timeout allows for a restart of the Slurm controller.
  try {
    const std::string jobIds =
        captureProgramOutput({"squeue", "--all", "--noheader", "--me", "--name", jobName, "--format", "%i"});
    lastResponseTime = getMonotonicSeconds();
    return !jobIds.empty();
  } catch (const Error& error) {
    if (error.getExitCode() != ExitCode::OracleUnavailable ||
        getMonotonicSeconds() - lastResponseTime > controllerTimeoutSeconds)
      throw;
    return true;
  }
}

void waitForJobs(const std::string& jobName, const std::function<void()>& onPoll) {
  constexpr double maxPollIntervalSeconds = 15; // Infrequent polling limits the load on the shared controller.
  try {
    for (double pollIntervalSeconds = 0.5, lastResponseTime = getMonotonicSeconds();
         mayHaveQueuedJobs(jobName, lastResponseTime);
         pollIntervalSeconds = std::min(pollIntervalSeconds * 1.2, maxPollIntervalSeconds)) {
      sleepFor(pollIntervalSeconds);
      onPoll();
    }
  } catch (const CancelledError&) {
    captureProgramOutput({"scancel", "--user", std::to_string(getuid()), "--name", jobName});
    throw;
  }
}

} // namespace

void runOnSlurm(const Settings& settings, const std::string& step, const std::function<void()>& onPoll) {
  const fs::path outputDirectory = fs::canonical(settings.output);
  const std::string jobName = "clreduce-" + computeDigest(outputDirectory.string());
  unsetJobFilterVariables();
  waitForJobs(jobName, onPoll); // A killed run may have left jobs in the queue.
  std::string taskCommand =
      "exec " + quoteForShell(getExecutablePath().string()) + " batch --task " + step + ":$SLURM_ARRAY_TASK_ID";
  for (const std::string& argument : std::span(settings.batch.commandLine).subspan(1))
    taskCommand += " " + quoteForShell(argument);
  fs::create_directories(outputDirectory / "state/logs");
  std::vector<std::string> sbatchCommand{"sbatch", "--requeue", "--open-mode=append"};
  for (const std::string& argument : splitOptions(*settings.batch.slurm))
    sbatchCommand.push_back(unquoteWord(argument));
  sbatchCommand.insert(sbatchCommand.end(),
                       {"--job-name", jobName, "--array", fmt::format("0-{}", settings.batch.taskCount - 1), "--chdir",
                        fs::current_path(), "--output",
                        boost::replace_all_copy(outputDirectory.string(), "%", "%%") + "/state/logs/%a.log", "--wrap",
                        taskCommand});
  captureProgramOutput(sbatchCommand);
  waitForJobs(jobName, onPoll);
}

} // namespace clreduce
