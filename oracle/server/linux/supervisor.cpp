// The process tree of a worker group:
//
//   supervisor        outside the sandbox; kills its descendants and removes the temporary directory at the end
//     worker parent   enters the sandbox; if jobs run in forks, its child is the fork server, which starts the workers
//       worker ...    runs and monitors one job at a time
//         compiler

#include "oracle/server/linux/supervisor.h"

#include "common/error.h"
#include "common/process.h"
#include "oracle/machine.h"
#include "oracle/server/events.h"
#include "oracle/server/linux/fork_server.h"
#include "oracle/server/linux/process_tree.h"
#include "oracle/server/linux/sandbox.h"
#include "oracle/server/linux/worker.h"
#include "oracle/server/system.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace clreduce {
namespace {

class SupervisedWorkerGroup : public WorkerGroup {
public:
  SupervisedWorkerGroup(WorkerGroupSetup setup, unsigned workerCount) {
    if (auto* device = std::get_if<DeviceTarget>(&setup.target.program))
      device->driver = resolveLibraryPath(device->driver).value_or(device->driver);
    WorkerSockets sockets(setup, workerCount);
    workerChannels = std::move(sockets.parentEnds);
    auto [parentEnd, childEnd] = Channel::createPair();
    supervisorPid_ = forkChild([&, controlSocket = childEnd.getDescriptor()] {
      prctl(PR_SET_PDEATHSIG, 0); // the supervisor must outlive its parent to clean up
      dup2(controlSocket, STDIN_FILENO);
      dup2(STDERR_FILENO, STDOUT_FILENO);
      std::vector<int> openDescriptors;
      for (const auto& entry : fs::directory_iterator("/proc/self/fd"))
        openDescriptors.push_back(std::stoi(entry.path().filename()));
      for (const int descriptor : openDescriptors)
        if (descriptor > STDERR_FILENO && std::ranges::count(setup.workerSockets, descriptor) == 0) close(descriptor);
      runSupervisor();
    });
    controlChannel_ = std::move(parentEnd);
    controlChannel_.send(setup);
  }
  ~SupervisedWorkerGroup() override {
    controlChannel_.close();
    waitpid(supervisorPid_, nullptr, 0);
  }

  void shutDown() override { controlChannel_.close(); }
  void killWorker(int processId) override { ::kill(processId, SIGKILL); }

private:
  Channel controlChannel_;
  int supervisorPid_ = 0;
};

[[noreturn]] void startWorkers(const WorkerGroupSetup& setup, const fs::path& temporaryDirectory,
                               const std::vector<std::string>& unenforcedRestrictions, const Driver* loadedDriver) {
  for (const int socket : setup.workerSockets) {
    forkChild([&] {
      for (const int otherSocket : setup.workerSockets)
        if (otherSocket > socket) close(otherSocket);
      fcntl(socket, F_SETFD, FD_CLOEXEC);
      becomeSubreaper();
      const fs::path workerDirectory = temporaryDirectory / fmt::format("worker{}", socket);
      fs::create_directory(workerDirectory);
      if (setup.target.isSandboxed) restrictWritesToDirectory(workerDirectory);
      Channel channel{Descriptor(socket)};
      channel.send(WorkerHello{getpid(), unenforcedRestrictions});
      serveJobs(channel, setup.target, workerDirectory, loadedDriver);
    });
    close(socket);
  }
  while (true) pause();
}

void runWorkerParent(const WorkerGroupSetup& setup, const fs::path& temporaryDirectory) {
  // Compiler processes inherit these descriptors. Opening `eventDescriptor` here reserves its number.
  const int nullDevice = open("/dev/null", O_RDWR);
  for (int descriptor = 0; descriptor <= eventDescriptor; ++descriptor) dup2(nullDevice, descriptor);
  setResourceLimits();
  for (const auto& [name, value] : getDriverVariables()) unsetenv(name.c_str());
  for (const auto& [name, value] : setup.target.variables)
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  const auto* device = setup.target.getDevice();
  if (device != nullptr) configureDriverEnvironment(*device, temporaryDirectory);
  const std::vector<std::string> unenforcedRestrictions =
      setup.target.isSandboxed ? enterSandbox(temporaryDirectory) : std::vector<std::string>{};
  fs::current_path(temporaryDirectory);
  const auto startWithDriver = [&](const Driver* loadedDriver) {
    startWorkers(setup, temporaryDirectory, unenforcedRestrictions, loadedDriver);
  };
  setup.usesForkServer ? startForkServer(*device, startWithDriver) : startWithDriver(nullptr);
  for (const int socket : setup.workerSockets) close(socket);
  while (true) pause();
}

} // namespace

void runSupervisor() {
  Channel controlChannel{Descriptor(STDIN_FILENO)};
  auto setup = controlChannel.receive<WorkerGroupSetup>();
  if (!setup)
    throw Error(ExitCode::UsageError, "stdin closed before clreduce sent the worker setup. {} is for internal use only",
                supervisorFlag);
  setsid(); // a new session does not receive Ctrl-C or signals to clreduce's process group
  becomeSubreaper();
  for (int& socket : setup->workerSockets) {
    const Descriptor inheritedSocket(socket);
    socket = fcntl(socket, F_DUPFD, 256); // the new numbers ascend, and are above `eventDescriptor`
  }
  const auto setTerminationHandlers = [](sighandler_t action) {
    for (const int signalNumber : {SIGINT, SIGTERM, SIGHUP}) std::signal(signalNumber, action);
  };
  setTerminationHandlers(SIG_IGN);
  const fs::path temporaryDirectory = createTemporaryDirectory();
  forkChild([&] { setTerminationHandlers(SIG_DFL), runWorkerParent(*setup, temporaryDirectory); });
  for (const int socket : setup->workerSockets) close(socket);
  controlChannel.receive<WorkerGroupSetup>();
  killDescendants();
  fs::remove_all(temporaryDirectory);
}

std::unique_ptr<WorkerGroup> startWorkerGroup(const WorkerGroupSetup& setup, unsigned workerCount) {
  return std::make_unique<SupervisedWorkerGroup>(setup, workerCount);
}

} // namespace clreduce
