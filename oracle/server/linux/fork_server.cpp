#include "oracle/server/linux/fork_server.h"

#include "common/clock.h"
#include "common/process.h"
#include "oracle/server/events.h"
#include "oracle/server/linux/deferred_threads.h"
#include "oracle/server/linux/driver_threads.h"
#include "oracle/server/linux/forked_child.h"
#include "oracle/server/monitor.h"
#include "oracle/server/system.h"

#include <sys/wait.h>

namespace clreduce {
namespace {

/// The reason why a loaded driver cannot be the fork server.
struct ForkFailure {
  double timeoutSeconds = 0; ///< The timeout of the test build in a forked child.
  bool firstBuildCreatesThread = false;

  template <class Archive> void serialize(Archive& archive) { archive(timeoutSeconds, firstBuildCreatesThread); }
};

bool canBuildInFork(const Driver& driver, double timeoutSeconds) {
  // Monitor from a single-threaded process, as a worker does, so that no other thread receives SIGCHLD.
  const pid_t monitorPid = forkChild([&] {
    auto child = forkChild([&] { driver.runJob(createHealthCheckJob(Stage::Build)); }, true);
    const ProcessResult result =
        monitorProcess(*child, {.limits = {.timeoutSeconds = timeoutSeconds}, .sendHeartbeat = [] {}});
    child.reset();
    _exit(JobEvents::parse(result.events).hasSucceeded ? 0 : 1);
  });
  int status = 0;
  waitpid(monitorPid, &status, 0);
  return status == 0;
}

/// Runs one build with `driver`. Returns a failure if a forked child cannot build afterwards. That test costs a second
/// build, so it runs only if the first build involved another thread.
std::optional<ForkFailure> warmUpDriver(const Driver& driver) {
  constexpr double minTimeoutSeconds = 0.25;
  const double startTime = getMonotonicSeconds();
  resetThreadTimes();
  driver.runJob(createHealthCheckJob(Stage::Build));
  const ForkFailure failure{minTimeoutSeconds + 2 * (getMonotonicSeconds() - startTime), hasNewDriverThread()};
  const bool usesOtherThread = failure.firstBuildCreatesThread || findCompilerThread() != 0;
  return usesOtherThread && !canBuildInFork(driver, failure.timeoutSeconds) ? std::optional(failure) : std::nullopt;
}

/// Loads the driver of `device` in a child process, which calls `prepareDriver` and then `startWorkers`. If
/// `prepareDriver` returns a failure, the child exits instead, and this function returns that failure.
std::optional<ForkFailure> tryForkServer(const DeviceTarget& device,
                                         const std::function<std::optional<ForkFailure>(const Driver&)>& prepareDriver,
                                         const std::function<void(const Driver*)>& startWorkers) {
  auto [receiver, sender] = Channel::createPair();
  forkChild([&, &fromChild = receiver, &toParent = sender] {
    fromChild.close();
    if (const Vendor& vendor = findVendorByLibrary(device.driver); vendor.canLaunchInFork)
      deferLibraryThreads(vendor.libraryPrefix);
    const Driver driver(device);
    if (const auto failure = prepareDriver(driver)) {
      toParent.send(*failure);
      _exit(0);
    }
    toParent.close();
    enableStackTraces(false, false);
    startWorkers(&driver);
  });
  sender.close();
  return receiver.receive<ForkFailure>();
}

} // namespace

void startForkServer(const DeviceTarget& device, const std::function<void(const Driver*)>& startWorkers) {
  const auto failure = tryForkServer(device, warmUpDriver, startWorkers);
  if (!failure) return;
  const auto testWithoutBuild = [&](const Driver& driver) {
    return canBuildInFork(driver, failure->timeoutSeconds) ? std::nullopt : failure;
  };
  if (!failure->firstBuildCreatesThread || tryForkServer(device, testWithoutBuild, startWorkers)) startWorkers(nullptr);
}

} // namespace clreduce
