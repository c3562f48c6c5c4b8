#include "oracle/server/linux/worker.h"

#include "common/process.h"
#include "common/shell_words.h"
#include "oracle/command_line.h"
#include "oracle/server/job_runner.h"
#include "oracle/server/linux/deferred_fork.h"
#include "oracle/server/linux/deferred_threads.h"
#include "oracle/server/linux/forked_child.h"
#include "oracle/server/linux/process_tree.h"
#include "oracle/server/linux/sandbox.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>

namespace clreduce {
namespace {

/// Replaces this process with the command `arguments`. Returns only if execvp fails.
void tryExecProgram(std::vector<std::string> arguments) {
  std::vector<char*> argumentPointers;
  for (std::string& argument : arguments) argumentPointers.push_back(argument.data());
  argumentPointers.push_back(nullptr);
  execvp(argumentPointers[0], argumentPointers.data());
}

[[noreturn]] void execProgramOrExit(const std::vector<std::string>& arguments) {
  tryExecProgram(arguments);
  fmt::print(stderr, "cannot run {}: {}\n", arguments[0], std::strerror(errno));
  _exit(127);
}

JobRunner::ProcessFactory createForkFactory(const Driver& loadedDriver, const DeferredFork* pausedCompile = nullptr) {
  return [&loadedDriver, pausedCompile](const Job& job, bool handlesCrashes) {
    const auto compileJob = [&] {
      if (job.launch) startDeferredThreads();
      beginJob(loadedDriver, job, handlesCrashes);
      pausedCompile != nullptr ? pausedCompile->resumeCompile(job) : loadedDriver.runJob(job);
    };
    return forkChild(compileJob, true);
  };
}

JobRunner::ProcessFactory createProcessFactory(const DeviceTarget& /*device*/, const Driver* loadedDriver) {
  return loadedDriver != nullptr ? createForkFactory(*loadedDriver) : nullptr;
}

JobRunner::ProcessFactory createProcessFactory(const CommandTarget& command, const Driver* /*loadedDriver*/) {
  return [&command](const Job& job, bool /*handlesCrashes*/) {
    writeFile(getKernelFileName(job.source), job.source);
    // Disable stdout buffering if stdbuf is installed. Otherwise a crashing compiler loses its buffered stack trace.
    std::vector<std::string> arguments{
        "stdbuf", "-o0", "sh", "-c", buildShellCommand(command.command), getKernelFileName(job.source)};
    for (const std::string& option : job.options) arguments.push_back(unquoteWord(option));
    const auto runCommand = [&] {
      redirectTemporaryFiles(fs::current_path());
      tryExecProgram(arguments);
      execProgramOrExit({arguments.begin() + 2, arguments.end()});
    };
    return forkChild(runCommand, false);
  };
}

JobRunner::ProcessFactory createProcessFactory(const ScriptTarget& script, const Driver* /*loadedDriver*/) {
  return [&script](const Job& job, bool /*handlesCrashes*/) {
    for (const auto& [name, path] : script.auxiliaryFiles) {
      fs::create_directories(fs::absolute(name).parent_path());
      fs::copy_file(path, name, fs::copy_options::skip_existing);
    }
    writeFile(script.fileName, job.source);
    for (const char* name : {"TMPDIR", "PWD"}) setenv(name, fs::current_path().c_str(), 1);
    return forkChild([&] { execProgramOrExit({script.path}); }, false);
  };
}

/// Starts a deferred fork server, which runs `job` and the following jobs from `channel` while they are compatible with
/// its paused compile. Then sets `job` to the first incompatible job and returns true. Returns false if `loadedDriver`
/// does not support a deferred fork.
bool serveWithDeferredFork(Channel& channel, const Target& target, const Driver& loadedDriver,
                           std::optional<Job>& job) {
  auto [fromServer, toWorker] = Channel::createPair();
  const pid_t serverPid = forkChild([&, &sender = toWorker] {
    becomeSubreaper();
    DeferredFork::pauseCompile(loadedDriver, *job, [&](const DeferredFork& pausedCompile) {
      JobRunner runner(channel, target, createForkFactory(loadedDriver, &pausedCompile));
      Job healthCheckJob = createHealthCheckJob(Stage::Build);
      healthCheckJob.limits.timeoutSeconds = 1;
      healthCheckJob.processMode = ProcessMode::DeferredFork;
      if (runner.runJob(healthCheckJob, false).kind != OutcomeKind::Pass) return false;
      for (const std::vector<std::string> options = job->options;
           job && DeferredFork::supportsJob(*job) && job->options == options; job = receiveJob(channel))
        runner.runJobAndReply(*job);
      return sender.send(job);
    });
  });
  toWorker.close();
  auto unservedJob = fromServer.receive<std::optional<Job>>();
  int status = 0;
  waitpid(serverPid, &status, 0);
  if (WIFSIGNALED(status)) _exit(1); // a job may be left without a reply, so the client must replace this worker
  clearWorkingDirectory();
  if (unservedJob) job = std::move(*unservedJob);
  return unservedJob.has_value();
}

} // namespace

void serveJobs(Channel& channel, const Target& target, const fs::path& directory, const Driver* loadedDriver) {
  fs::current_path(directory);
  JobRunner runner(
      channel, target,
      std::visit([&](const auto& program) { return createProcessFactory(program, loadedDriver); }, target.program));
  bool supportsDeferredFork = loadedDriver != nullptr;
  for (auto job = receiveJob(channel); job;) {
    if (supportsDeferredFork && DeferredFork::supportsJob(*job)) {
      supportsDeferredFork = serveWithDeferredFork(channel, target, *loadedDriver, job);
    } else {
      if (loadedDriver == nullptr && target.getDevice() != nullptr)
        job->processMode = std::min(job->processMode, ProcessMode::Reused);
      runner.runJobAndReply(*job);
      job = receiveJob(channel);
    }
  }
}

} // namespace clreduce
