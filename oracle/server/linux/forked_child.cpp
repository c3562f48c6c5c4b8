#include "oracle/server/linux/forked_child.h"

#include "common/error.h"
#include "common/process.h"
#include "oracle/server/events.h"
#include "oracle/server/job_runner.h"
#include "oracle/server/linux/process_tree.h"
#include "oracle/server/system.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

namespace clreduce {
namespace {

Descriptor openChildSignalDescriptor() {
  sigset_t childSignals;
  sigemptyset(&childSignals);
  sigaddset(&childSignals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &childSignals, nullptr);
  return Descriptor(
      checkSystemCall(signalfd(-1, &childSignals, SFD_CLOEXEC | SFD_NONBLOCK), "cannot create a signalfd for SIGCHLD"));
}

class ForkedChild : public ChildProcess {
public:
  ForkedChild(const std::function<void()>& body, bool separatesStdout) {
    Pipe diagnosticsPipe;
    Pipe stdoutPipe;
    Pipe eventPipe;
    processId_ = forkChild([&] {
      setpgid(0, 0); // a new process group, so that `kill 0` in a script does not signal the worker
      sigset_t emptyMask;
      sigemptyset(&emptyMask);
      sigprocmask(SIG_SETMASK, &emptyMask, nullptr);
      dup2((separatesStdout ? stdoutPipe : diagnosticsPipe).writer.get(), STDOUT_FILENO);
      dup2(diagnosticsPipe.writer.get(), STDERR_FILENO);
      dup2(eventPipe.writer.get(), eventDescriptor);
      body();
    });
    streams_ = {std::move(diagnosticsPipe.reader), std::move(stdoutPipe.reader), std::move(eventPipe.reader)};
    for (const Descriptor& stream : streams_) fcntl(stream.get(), F_SETFL, O_NONBLOCK);
  }
  ~ForkedChild() override { ForkedChild::killProcessTree(); }

  bool waitForActivity(const Channel* cancelChannel, double timeoutSeconds) override {
    const int cancelDescriptor = cancelChannel != nullptr ? cancelChannel->getDescriptor() : -1;
    const auto readable = waitUntilReadable(std::array{cancelDescriptor, childSignalDescriptor_.get(),
                                                       streams_[0].get(), streams_[1].get(), streams_[2].get()},
                                            timeoutSeconds);
    return std::ranges::count(readable, cancelDescriptor) > 0;
  }

  size_t readStream(Stream stream, std::span<char> buffer) override {
    Descriptor& reader = streams_[std::to_underlying(stream)];
    const ssize_t size = ::read(reader.get(), buffer.data(), buffer.size());
    if (size == 0) reader.close();
    return static_cast<size_t>(std::max<ssize_t>(size, 0));
  }

  std::optional<ExitStatus> tryReap() override {
    signalfd_siginfo signalInfo{};
    int status = 0;
    rusage resourceUsage{};
    if (::read(childSignalDescriptor_.get(), &signalInfo, sizeof signalInfo) <= 0 || !isAlive() ||
        wait4(processId_, &status, WNOHANG, &resourceUsage) != processId_)
      return std::nullopt;
    processId_ = 0;
    const auto convertToSeconds = [](const timeval& time) {
      return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    return ExitStatus{WIFSIGNALED(status) ? WTERMSIG(status) : 0, WEXITSTATUS(status),
                      convertToSeconds(resourceUsage.ru_utime) + convertToSeconds(resourceUsage.ru_stime),
                      static_cast<uint64_t>(resourceUsage.ru_maxrss) * 1024};
  }

  bool isAlive() const override { return processId_ != 0; }
  bool hasOpenOutput() const override { return streams_[0].get() >= 0; }
  ResourceUsage getResourceUsage() override { return measureDescendantUsage(); }
  uint64_t getPeakBytes() const override { return readPeakResidentBytes(processId_); }
  void requestStackSample() override { tgkill(processId_, processId_, stackSampleSignal); }
  void abortWithStackTrace() override { signalDescendants(SIGABRT); }

  void killProcessTree() override {
    if (isAlive()) kill(-std::exchange(processId_, 0), SIGKILL);
    killDescendants();
  }

private:
  Descriptor childSignalDescriptor_ = openChildSignalDescriptor();
  int processId_ = 0;
  std::array<Descriptor, 3> streams_;
};

} // namespace

std::unique_ptr<ChildProcess> forkChild(const std::function<void()>& body, bool separatesStdout) {
  return std::make_unique<ForkedChild>(body, separatesStdout);
}

std::unique_ptr<ChildProcess> startCompilerProcess() {
  auto [parentEnd, childEnd] = Channel::createPair();
  auto child = forkChild(
      [&, &jobInput = childEnd] {
        dup2(jobInput.getDescriptor(), STDIN_FILENO);
        execl("/proc/self/exe", "clreduce-oracle", std::string(compileFlag).c_str(), nullptr);
        // execl can fail under an emulator. This process has not loaded a driver, so it can run the jobs itself.
        runCallbackAndExit(runCompilerProcess);
      },
      true);
  child->jobChannel = std::move(parentEnd);
  return child;
}

} // namespace clreduce
