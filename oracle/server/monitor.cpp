#include "oracle/server/monitor.h"

#include "common/clock.h"
#include "oracle/server/events.h"

#include <algorithm>

namespace clreduce {
namespace {

// The polling interval, in which a compiler allocates at most about 100 MB. A longer interval overshoots the memory
// limit, and a shorter one costs CPU time.
constexpr double pollIntervalSeconds = 0.025;
/// The delay for the remaining frames of a stack sample. A shorter delay can overlap two samples, and a longer one
/// slows down each hang report.
constexpr double stackSampleIntervalSeconds = 0.01;
/// The timeout for a stack trace. A shorter timeout loses traces on a loaded machine, and a longer one delays the
/// termination of an unresponsive process.
constexpr double stackTraceTimeoutSeconds = 1;
/// The output limit of one stream. A process that exceeds the limit is killed, which ends an infinite printing loop.
constexpr uint64_t maxStreamBytes = uint64_t{256} << 20;
/// The minimum timeout for loading the driver. A shorter timeout fails on a slow start, and a longer one delays
/// reporting a blocked driver.
constexpr double minStartupTimeoutSeconds = 30;
/// Extends the timeout of the build before a launch, because the job's timeout is meant for the kernel's execution.
constexpr double extraBuildTimeoutSeconds = 3;

/// Captures one stream of a child process. Retains only the head and the tail of long output, since warnings come first
/// and crash messages last.
class StreamCapture {
public:
  StreamCapture(ChildProcess& child, ChildProcess::Stream stream, size_t retainedBytesPerEnd)
      : child_(child), stream_(stream), retainedBytesPerEnd_(retainedBytesPerEnd) {}

  /// Appends the available bytes. Returns false if there were none.
  bool readChunk() {
    std::array<char, 65536> chunk;
    const size_t size = child_.readStream(stream_, chunk);
    if (size == 0) return false;
    totalBytes_ += size;
    text_.append(chunk.data(), size);
    if (text_.size() > 3 * retainedBytesPerEnd_)
      text_.replace(retainedBytesPerEnd_, text_.size() - 2 * retainedBytesPerEnd_, "\n[...]\n");
    return true;
  }

  std::string takeText() {
    while (readChunk()) continue;
    return std::move(text_);
  }

  std::string_view getText() const { return text_; }
  bool exceedsLimit() const { return totalBytes_ > maxStreamBytes; }

private:
  ChildProcess& child_;
  ChildProcess::Stream stream_;
  size_t retainedBytesPerEnd_;
  std::string text_;
  uint64_t totalBytes_ = 0;
};

/// Measures a job's elapsed time excluding waits for a CPU, so that machine load does not cause a timeout.
class JobStopwatch {
public:
  explicit JobStopwatch(double initialCpuSeconds = 0) : initialCpuSeconds_(initialCpuSeconds) {}

  void addSample(const ResourceUsage& usage) {
    const double currentTime = getMonotonicSeconds();
    (usage.isRunnable ? runnableSeconds_ : blockedSeconds_) +=
        currentTime - std::exchange(lastSampleTime_, currentTime);
    cpuSeconds_ = std::max(cpuSeconds_, usage.cpuSeconds - initialCpuSeconds_);
  }
  double getSecondsSinceSample() const { return getMonotonicSeconds() - lastSampleTime_; }
  double getElapsedSeconds() const { return blockedSeconds_ + std::min(runnableSeconds_, cpuSeconds_); }

private:
  double initialCpuSeconds_;
  double lastSampleTime_ = getMonotonicSeconds();
  double blockedSeconds_ = 0, runnableSeconds_ = 0, cpuSeconds_ = 0;
};

class ProcessMonitor {
public:
  ProcessMonitor(const MonitorOptions& options, ChildProcess& child)
      : options_(options), child_(child), diagnostics_(child, ChildProcess::Stream::Diagnostics, size_t{64} << 10),
        stdout_(child, ChildProcess::Stream::Stdout, size_t{4} << 20),
        events_(child, ChildProcess::Stream::Events, size_t{1} << 20) {}

  ProcessResult monitorUntilDone() {
    child_.applyLimits(options_.limits);
    const uint64_t peakOfEarlierJobs = child_.getPeakBytes();
    while (!result_.terminationReason && !hasExited() && !endsWithReadyEvent(events_.getText())) {
      pollChild(pollIntervalSeconds - stopwatch_.getSecondsSinceSample());
      if (!hasExited() &&
          (stopwatch_.getSecondsSinceSample() >= pollIntervalSeconds || endsWithReadyEvent(events_.getText())))
        checkLimits();
    }
    // Polling can miss a short peak, and a process that is still running has no exit status with its peak.
    if (const uint64_t peakBytes = hasExited() ? 0 : child_.getPeakBytes(); peakBytes > peakOfEarlierJobs)
      result_.peakBytes = std::max(result_.peakBytes, peakBytes);
    if (result_.terminationReason == OutcomeKind::Hang) captureHangStack();
    if (result_.terminationReason || hasExited()) child_.killProcessTree();
    if (!result_.terminationReason && result_.peakBytes > options_.limits.memoryBytes)
      result_.terminationReason = OutcomeKind::Oom;
    result_.seconds = stopwatch_.getElapsedSeconds();
    result_.output = diagnostics_.takeText();
    result_.stdoutText = stdout_.takeText();
    result_.events = events_.takeText();
    return std::move(result_);
  }

private:
  bool hasExited() const { return !child_.isAlive(); }

  double getTimeoutSeconds() const {
    if (options_.emitsEvents && timerStartCount_ == 0)
      return std::max(options_.limits.timeoutSeconds, minStartupTimeoutSeconds);
    return options_.limits.timeoutSeconds +
           (options_.hasLaunch && timerStartCount_ == 1 ? extraBuildTimeoutSeconds : 0);
  }

  void pollChild(double timeoutSeconds) {
    if (child_.waitForActivity(options_.cancelChannel, timeoutSeconds))
      result_.terminationReason = OutcomeKind::InfrastructureError;
    for (StreamCapture* capture : {&diagnostics_, &stdout_, &events_}) capture->readChunk();
    if (const int timerStartCount = countTimerStarts(events_.getText());
        options_.emitsEvents && timerStartCount > timerStartCount_) {
      timerStartCount_ = timerStartCount;
      stopwatch_ = JobStopwatch(child_.getResourceUsage().cpuSeconds);
    }
    const auto exitStatus = child_.tryReap();
    if (!exitStatus) return;
    result_.exitStatus = *exitStatus;
    stopwatch_.addSample({.cpuSeconds = exitStatus->cpuSeconds, .isRunnable = true});
    result_.peakBytes = std::max(result_.peakBytes, exitStatus->peakBytes);
  }

  void checkLimits() {
    ResourceUsage usage = child_.getResourceUsage();
    usage.isRunnable = usage.isRunnable || endsWithReadyEvent(events_.getText());
    stopwatch_.addSample(usage);
    result_.peakBytes = std::max(result_.peakBytes, usage.residentBytes);
    if (diagnostics_.exceedsLimit() || stdout_.exceedsLimit())
      result_.terminationReason = OutcomeKind::InfrastructureError;
    else if (usage.residentBytes > options_.limits.memoryBytes)
      result_.terminationReason = OutcomeKind::Oom;
    else if (stopwatch_.getElapsedSeconds() > getTimeoutSeconds())
      result_.terminationReason = OutcomeKind::Hang;
    if (getMonotonicSeconds() - lastHeartbeatTime_ < heartbeatSeconds) return;
    lastHeartbeatTime_ = getMonotonicSeconds();
    options_.sendHeartbeat();
  }

  void captureHangStack() {
    const auto pollWhile = [this](double timeoutSeconds, auto shouldContinue) {
      for (const double deadline = getMonotonicSeconds() + timeoutSeconds;
           result_.terminationReason == OutcomeKind::Hang && shouldContinue() && getMonotonicSeconds() < deadline;)
        pollChild(deadline - getMonotonicSeconds());
    };
    if (options_.isOfflineCompiler) { // wait for EOF, since the shell exits before the compiler does
      child_.abortWithStackTrace();
      pollWhile(stackTraceTimeoutSeconds, [this] { return child_.hasOpenOutput(); });
    }
    for (int sampleIndex = 0; options_.emitsEvents && sampleIndex < 3 && !hasExited(); ++sampleIndex) {
      child_.requestStackSample();
      // On a loaded machine, the signal handler may not run immediately.
      pollWhile(stackTraceTimeoutSeconds, [this, previousSize = events_.getText().size()] {
        return !hasExited() && events_.getText().size() == previousSize;
      });
      pollWhile(stackSampleIntervalSeconds, [this] { return !hasExited(); });
    }
  }

  const MonitorOptions& options_;
  ChildProcess& child_;
  StreamCapture diagnostics_, stdout_, events_;
  int timerStartCount_ = 0;
  JobStopwatch stopwatch_;
  double lastHeartbeatTime_ = getMonotonicSeconds();
  ProcessResult result_;
};

} // namespace

ProcessResult monitorProcess(ChildProcess& child, const MonitorOptions& options) {
  return ProcessMonitor(options, child).monitorUntilDone();
}

} // namespace clreduce
