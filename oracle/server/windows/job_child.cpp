// The Windows implementation of `ChildProcess`: a compiler process in a job object. It writes its output to files,
// because Windows cannot wait on several anonymous pipes.
#include "common/error.h"
#include "oracle/server/events.h"
#include "oracle/server/job_runner.h"
#include "oracle/server/system.h"
#include "oracle/server/windows/process.h"
#include "oracle/server/windows/wine.h"

#include <psapi.h>

namespace clreduce {
namespace {

constexpr std::array<std::string_view, 3> streamNames{"output", "printed", "events"};

fs::path getStreamFilePath(std::string_view childName, ChildProcess::Stream stream) {
  return fs::current_path().parent_path() / fmt::format("{}.{}", childName, streamNames[std::to_underlying(stream)]);
}

Handle openSharedFile(const fs::path& path, DWORD access) {
  return takeHandleOwnership(CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                         nullptr, OPEN_ALWAYS, FILE_ATTRIBUTE_TEMPORARY, nullptr),
                             "cannot open a temporary file for the compiler's output");
}

PROCESS_MEMORY_COUNTERS getMemoryCounters(HANDLE process) {
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(process, &counters, sizeof counters);
  return counters;
}

class JobObjectChild : public ChildProcess {
public:
  explicit JobObjectChild(std::string name) : name_(std::move(name)) {
    for (const Stream stream : allStreams)
      files_[std::to_underlying(stream)] = openSharedFile(getStreamFilePath(name_, stream), GENERIC_READ);
    JobObjectChild::applyLimits({});
    Pipe jobPipe;
    process_ =
        startOracleProcess(fmt::format("{} {}", compileFlag, name_),
                           {getDescriptorHandle(jobPipe.reader.get()),
                            openSharedFile(getStreamFilePath(name_, Stream::Stdout), FILE_APPEND_DATA).get(),
                            openSharedFile(getStreamFilePath(name_, Stream::Diagnostics), FILE_APPEND_DATA).get()},
                           job_.get());
    stackRequest_ = openStackRequestEvent(GetProcessId(process_.get()));
    jobChannel = Channel({}, std::move(jobPipe.writer));
  }
  ~JobObjectChild() override {
    JobObjectChild::killProcessTree();
    for (const Stream stream : allStreams) DeleteFileW(getStreamFilePath(name_, stream).c_str());
  }

  bool waitForActivity(const Channel* cancelChannel, double /*timeoutSeconds*/) override {
    constexpr DWORD timeoutMilliseconds = 3;
    WaitForSingleObject(process_.get(), std::exchange(hasNewOutput_, false) ? 0 : timeoutMilliseconds);
    DWORD availableBytes = 0;
    return cancelChannel != nullptr && (PeekNamedPipe(getDescriptorHandle(cancelChannel->getDescriptor()), nullptr, 0,
                                                      nullptr, &availableBytes, nullptr) == 0 ||
                                        availableBytes > 0);
  }

  size_t readStream(Stream stream, std::span<char> buffer) override {
    DWORD size = 0;
    ReadFile(files_[std::to_underlying(stream)].get(), buffer.data(), static_cast<DWORD>(buffer.size()), &size,
             nullptr);
    hasNewOutput_ = hasNewOutput_ || size > 0;
    return size;
  }

  std::optional<ExitStatus> tryReap() override {
    DWORD exitCode = 0;
    if (!isAlive_ || WaitForSingleObject(process_.get(), 0) != WAIT_OBJECT_0) return std::nullopt;
    isAlive_ = false;
    GetExitCodeProcess(process_.get(), &exitCode);
    return ExitStatus{convertToSignal(exitCode), static_cast<int>(exitCode), getJobCpuSeconds(), getPeakBytes()};
  }

  bool isAlive() const override { return isAlive_; }

  ResourceUsage getResourceUsage() override {
    struct {
      DWORD assignedCount, listedCount;
      std::array<ULONG_PTR, 64> ids;
    } processList{};
    QueryInformationJobObject(job_.get(), JobObjectBasicProcessIdList, &processList, sizeof processList, nullptr);
    ResourceUsage usage{.cpuSeconds = getJobCpuSeconds()};
    usage.isRunnable = usage.cpuSeconds > std::exchange(previousCpuSeconds_, usage.cpuSeconds);
    for (const ULONG_PTR id :
         std::span(processList.ids).first(std::min<size_t>(processList.listedCount, processList.ids.size())))
      usage.residentBytes +=
          getMemoryCounters(
              Handle(OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, static_cast<DWORD>(id))).get())
              .WorkingSetSize;
    return usage;
  }

  uint64_t getPeakBytes() const override { return getMemoryCounters(process_.get()).PeakWorkingSetSize; }

  void applyLimits(const Limits& limits) override {
    // The job object limits committed memory, and drivers commit more memory than becomes resident.
    constexpr uint64_t commitHeadroomBytes = uint64_t{2} << 30;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limitInfo{};
    limitInfo.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION | JOB_OBJECT_LIMIT_JOB_MEMORY;
    limitInfo.JobMemoryLimit = 2 * limits.memoryBytes + commitHeadroomBytes;
    SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limitInfo, sizeof limitInfo);
  }

  void requestStackSample() override { SetEvent(stackRequest_.get()); }

  void killProcessTree() override {
    constexpr DWORD timeoutMilliseconds = 5000;
    TerminateJobObject(job_.get(), 1);
    WaitForSingleObject(process_.get(), timeoutMilliseconds);
    isAlive_ = false;
  }

private:
  static constexpr std::array allStreams{Stream::Diagnostics, Stream::Stdout, Stream::Events};

  double getJobCpuSeconds() const {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounting{};
    QueryInformationJobObject(job_.get(), JobObjectBasicAccountingInformation, &accounting, sizeof accounting, nullptr);
    return static_cast<double>(accounting.TotalUserTime.QuadPart + accounting.TotalKernelTime.QuadPart) / 1e7;
  }

  std::string name_;
  Handle job_ = takeHandleOwnership(CreateJobObjectW(nullptr, nullptr), "cannot create a job object");
  Handle process_, stackRequest_;
  std::array<Handle, 3> files_;
  double previousCpuSeconds_ = 0;
  bool isAlive_ = true, hasNewOutput_ = false;
};

} // namespace

std::unique_ptr<ChildProcess> startCompilerProcess() {
  static unsigned startedCount = 0;
  return std::make_unique<JobObjectChild>(std::to_string(++startedCount));
}

void initializeCompilerProcess(const std::string& childName) {
  const int eventFile = _open_osfhandle(
      reinterpret_cast<intptr_t>(
          openSharedFile(getStreamFilePath(childName, ChildProcess::Stream::Events), FILE_APPEND_DATA).release()),
      O_BINARY);
  checkSystemCall(_dup2(eventFile, eventDescriptor), "cannot redirect the event descriptor to its file");
  wine::initializeProcess(getStreamFilePath(childName, ChildProcess::Stream::Diagnostics));
}

} // namespace clreduce
