// The Windows implementation of `WorkerGroup`. Each worker is a process with its own temporary directory and two pipes
// to the relay.
#include "oracle/server/job_runner.h"
#include "oracle/server/system.h"
#include "oracle/server/windows/process.h"

#include <boost/scope_exit.hpp>

namespace clreduce {
namespace {

class WindowsWorkerGroup : public WorkerGroup {
public:
  WindowsWorkerGroup(const WorkerGroupSetup& setup, unsigned workerCount) {
    for (unsigned index = 0; index < workerCount; ++index) {
      Pipe toWorker;
      Pipe fromWorker;
      processes_.push_back(startOracleProcess(std::string(workerFlag), {getDescriptorHandle(toWorker.reader.get()),
                                                                        getDescriptorHandle(fromWorker.writer.get()),
                                                                        getDescriptorHandle(STDERR_FILENO)}));
      workerChannels.emplace_back(std::move(fromWorker.reader), std::move(toWorker.writer)).send(setup);
    }
  }
  ~WindowsWorkerGroup() override {
    WindowsWorkerGroup::shutDown();
    for (const Handle& process : processes_) WaitForSingleObject(process.get(), INFINITE);
  }

  void shutDown() override {
    for (Channel& worker : workerChannels) worker.closeWriter();
  }
  void killWorker(int processId) override {
    for (const Handle& handle : processes_)
      if (GetProcessId(handle.get()) == static_cast<DWORD>(processId)) TerminateProcess(handle.get(), 1);
  }

private:
  std::vector<Handle> processes_;
};

/// Sets the environment variable `name` to `value`. The parameters are paths because fs::path converts UTF-8 to UTF-16.
void setEnvironmentVariable(const fs::path& name, const fs::path& value) { _wputenv_s(name.c_str(), value.c_str()); }

} // namespace

std::unique_ptr<WorkerGroup> startWorkerGroup(const WorkerGroupSetup& setup, unsigned workerCount) {
  return std::make_unique<WindowsWorkerGroup>(setup, workerCount);
}

void runWorker() {
  Channel channel{Descriptor(STDIN_FILENO), Descriptor(STDOUT_FILENO)};
  WorkerGroupSetup setup = channel.receive<WorkerGroupSetup>().value();
  std::string& driver = std::get<DeviceTarget>(setup.target.program).driver;
  if (fs::path(driver).has_parent_path()) driver = fs::absolute(driver).string();
  const fs::path temporaryDirectory = createTemporaryDirectory();
  BOOST_SCOPE_EXIT_ALL(&) {
    std::error_code ignoredError;
    fs::current_path(temporaryDirectory.parent_path(), ignoredError);
    fs::remove_all(temporaryDirectory, ignoredError);
  };
  // The output files of child processes are in `temporaryDirectory`, so clearing this directory preserves them.
  const fs::path workingDirectory = temporaryDirectory / "work";
  fs::create_directory(workingDirectory);
  fs::current_path(workingDirectory);
  for (const auto& [name, value] : getDriverVariables()) setEnvironmentVariable(name, "");
  for (const auto& [name, value] : setup.target.variables) setEnvironmentVariable(name, value);
  for (const auto& [name, value] : getCacheDisablingVariables(workingDirectory.string()))
    setEnvironmentVariable(name, value);
  for (const char* name : {"TMP", "TEMP"}) setEnvironmentVariable(name, workingDirectory.string());

  channel.send(WorkerHello{static_cast<int>(GetCurrentProcessId()),
                           setup.target.isSandboxed
                               ? std::vector<std::string>{"write outside its temporary directory", "use the network"}
                               : std::vector<std::string>{}});
  JobRunner runner(channel, setup.target);
  runner.usesSpareProcess = setup.usesForkServer;
  while (auto job = receiveJob(channel)) {
    job->processMode = std::min(job->processMode, ProcessMode::Reused);
    runner.runJobAndReply(*job);
  }
}

} // namespace clreduce
