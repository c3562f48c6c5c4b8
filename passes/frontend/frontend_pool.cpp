#include "passes/frontend/frontend_pool.h"

#include "common/async/stream.h"
#include "common/async/task.h"
#include "common/process.h"
#include "passes/frontend/frontend_server.h"

#include <experimental/scope>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <deque>

namespace clreduce {
namespace {

void setSoftLimit(int resource, rlim_t value) {
  rlimit limits{};
  getrlimit(resource, &limits);
  limits.rlim_cur = std::min(value, limits.rlim_max);
  setrlimit(resource, &limits);
}

/// Runs the main loop of a frontend process, which serves the requests on `channel`.
void runFrontendProcess(Channel& channel) {
  constexpr size_t stackBytes = size_t{64} << 20; // Clang recurses once for each level of nesting.
  const int nullDevice = open("/dev/null", O_RDWR);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nullDevice, descriptor);
  // Close the inherited descriptors, so that the oracle receives EOF when clreduce closes its sockets.
  close_range(STDERR_FILENO + 1, channel.getDescriptor() - 1, 0);
  close_range(channel.getDescriptor() + 1, ~0U, 0);
  for (const int signalNumber : {SIGINT, SIGHUP}) std::signal(signalNumber, SIG_IGN);
  for (const int signalNumber : {SIGTERM, SIGSEGV, SIGABRT, SIGILL}) std::signal(signalNumber, SIG_DFL);
  setSoftLimit(RLIMIT_CORE, 0);
#ifndef CLREDUCE_SANITIZED // AddressSanitizer maps terabytes of shadow memory, which exceeds RLIMIT_DATA.
  setSoftLimit(RLIMIT_DATA, rlim_t{4} << 30);
#endif
  // The fork may have happened on a task's small stack, so the server gets a stack of `stackBytes`. The server never
  // suspends, so the Task constructor returns only when the server has finished.
  const Task<> server([&] { serveFrontendRequests(channel); }, stackBytes);
}

} // namespace

struct FrontendPool::Process {
  enum class State : uint8_t {
    Idle,
    Busy,
    Abandoned ///< The process is still executing the request of a cancelled task.
  };

  Process() {
    auto [parentEnd, childEnd] = Channel::createPair();
    processId = forkChild([&channel = childEnd] { runFrontendProcess(channel); });
    stream.emplace(parentEnd.releaseDescriptor());
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (processId != 0) terminateProcess();
  }

  /// Kills the process if it is still running, reaps it, and returns its wait status.
  int terminateProcess() {
    int status = 0;
    kill(processId, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(processId, &status, 0));
    processId = 0;
    return status;
  }

  /// Makes `testCase` the most recently used cache entry of the process. Returns a message that selects `testCase`,
  /// with the text and the evictions that synchronize the server's cache.
  FrontendMessage selectTestCase(const TestCase& testCase) {
    // Lower cache limits cause repeated parses. Higher cache limits risk exceeding the memory limit of the server.
    constexpr size_t maxCachedTestCaseCount = 6;
    constexpr size_t maxCachedTextBytes = size_t{4} << 20; // An AST is about 100 times as large as its source.
    FrontendMessage message{.textHash = testCase.getTextHash()};
    if (std::erase(cachedTextHashes, message.textHash) == 0) {
      message.text = testCase.getText();
      const auto isCacheFull = [&] {
        return cachedTextHashes.size() >= maxCachedTestCaseCount ||
               cachedTextHashes.size() * testCase.getText().size() > maxCachedTextBytes;
      };
      for (; isCacheFull(); cachedTextHashes.pop_front()) message.evictedTextHashes.push_back(cachedTextHashes.front());
    }
    cachedTextHashes.push_back(message.textHash);
    return message;
  }

  bool isIdle() const { return state == State::Idle; }
  bool isAbandoned() const { return state == State::Abandoned; }
  bool hasFinishedAbandonedRequest() const { return isAbandoned() && stream->isFrameReady(); }

  int processId;
  std::optional<AsyncStream> stream;
  State state = State::Idle;
  /// The text hashes of the test cases in the server's cache, least recently used first.
  std::deque<uint64_t> cachedTextHashes;
};

FrontendPool::FrontendPool(unsigned maxProcessCount) : maxProcessCount_(maxProcessCount) {}

FrontendPool::~FrontendPool() = default;

FrontendPool::ProcessList::iterator FrontendPool::acquireProcess(uint64_t textHash) {
  // The grace period approximates the startup time of a new process.
  constexpr double abandonedRequestGraceSeconds = 0.1;
  const auto canAcquire = [this] {
    return processes_.size() < maxProcessCount_ || std::ranges::any_of(processes_, &Process::isIdle) ||
           std::ranges::any_of(processes_, &Process::hasFinishedAbandonedRequest);
  };
  while (!waitForProcess(canAcquire, abandonedRequestGraceSeconds))
    if (const auto abandoned = std::ranges::find_if(processes_, &Process::isAbandoned); abandoned != processes_.end())
      processes_.erase(abandoned);

  for (Process& process : processes_)
    if (process.hasFinishedAbandonedRequest() && process.stream->takeFrame()) process.state = Process::State::Idle;
  processes_.remove_if([](const Process& process) {
    const bool hasDied = process.state != Process::State::Busy && process.stream->isFrameReady();
    return hasDied;
  });
  auto chosen = std::ranges::find_if(processes_, [&](const Process& process) {
    return process.isIdle() && std::ranges::contains(process.cachedTextHashes, textHash);
  });
  if (chosen == processes_.end()) chosen = std::ranges::find_if(processes_, &Process::isIdle);
  return chosen != processes_.end() ? chosen : processes_.emplace(processes_.end());
}

FrontendResult<std::string> FrontendPool::sendRequest(const TestCase& testCase, FrontendSettings settings,
                                                      FrontendRequest request, double cpuTimeoutSeconds) {
  // The CPU timer does not run while the server blocks, for example on an #include of a named pipe.
  const double wallTimeoutSeconds = 60 + 20 * cpuTimeoutSeconds;
  const auto process = acquireProcess(testCase.getTextHash());
  FrontendMessage message = process->selectTestCase(testCase);
  message.settings = std::move(settings);
  message.request = std::move(request);
  message.cpuTimeoutSeconds = cpuTimeoutSeconds;
  process->stream->sendFrame(encode(message));
  {
    process->state = Process::State::Busy;
    const std::experimental::scope_exit abandonIfCancelled([&] { process->state = Process::State::Abandoned; });
    waitForProcess([&] { return process->stream->isFrameReady(); }, wallTimeoutSeconds);
  }
  process->state = Process::State::Idle;
  if (auto response = process->stream->takeFrame()) return std::move(*response);
  const bool isUnresponsive = !process->stream->isClosed();
  const int status = process->terminateProcess();
  processes_.erase(process);
  const bool hasCpuTimerExpired = WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF;
  return std::unexpected(isUnresponsive || hasCpuTimerExpired ? FrontendFailure::Timeout : FrontendFailure::Crash);
}

} // namespace clreduce
