#include "oracle/capture/deferred_reads.h"

#include "common/descriptor.h"

#include <boost/scope_exit.hpp>
#include <fcntl.h>
#include <sys/mman.h>

#include <list>
#include <set>

namespace clreduce::layer {
namespace {

/// A memory-mapped file that is the destination of a non-blocking read.
class MappedRead {
public:
  MappedRead(const fs::path& path, size_t size) : size_(size) {
    const std::string errorMessage = "cannot write " + path.string();
    writeFile(path, std::string(size, '\0')); // with a sparse file, a full disk would raise SIGBUS
    const Descriptor file(checkSystemCall(open(path.c_str(), O_RDWR | O_CLOEXEC), errorMessage));
    address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    checkSystemCall(address != MAP_FAILED ? 0 : -1, errorMessage);
  }
  MappedRead(const MappedRead&) = delete;
  MappedRead& operator=(const MappedRead&) = delete;
  ~MappedRead() {
    munmap(address, size_);
    if (event != nullptr) getNextDispatch().clReleaseEvent(event);
    if (ownedBuffer != nullptr) getNextDispatch().clReleaseMemObject(ownedBuffer);
  }

  size_t getSize() const { return size_; }
  bool isComplete() const {
    return event == nullptr || queryValue<cl_int>(getNextDispatch().clGetEventInfo, event,
                                                  CL_EVENT_COMMAND_EXECUTION_STATUS) <= CL_COMPLETE;
  }

  void* address = nullptr;
  cl_event event = nullptr; ///< The event of the read, or null until the read is enqueued.
  /// A buffer to release after the read, since Clover's commands do not retain their buffers.
  cl_mem ownedBuffer = nullptr;

private:
  size_t size_;
};

/// The tracked events and reads. This state is never destroyed, since applications call OpenCL from destructors.
struct EventState {
  std::set<cl_event> incompleteUserEvents;
  std::list<MappedRead> pendingReads;
};

EventState& getEventState() {
  static EventState& instance = *new EventState;
  return instance;
}

cl_event createUserEvent(cl_context context, cl_int* status) {
  cl_event event = getNextDispatch().clCreateUserEvent(context, status);
  if (event != nullptr) runWithStateLock([&] { getEventState().incompleteUserEvents.insert(event); });
  return event;
}

cl_int setUserEventStatus(cl_event event, cl_int executionStatus) {
  const cl_int status = getNextDispatch().clSetUserEventStatus(event, executionStatus);
  if (status == CL_SUCCESS) runWithStateLock([&] { getEventState().incompleteUserEvents.erase(event); });
  return status;
}

struct EventCallback {
  void (*function)(cl_event, cl_int, void*);
  void* data;
};

void runEventCallback(cl_event event, cl_int executionStatus, void* data) {
  const std::unique_ptr<EventCallback> callback(static_cast<EventCallback*>(data));
  runInDriverCallback([&] { callback->function(event, executionStatus, callback->data); });
}

cl_int setEventCallback(cl_event event, cl_int type, void (*function)(cl_event, cl_int, void*), void* data) {
  if (function == nullptr) return getNextDispatch().clSetEventCallback(event, type, function, data);
  auto* callback = new EventCallback{function, data};
  const cl_int status = getNextDispatch().clSetEventCallback(event, type, runEventCallback, callback);
  if (status != CL_SUCCESS) delete callback;
  return status;
}

/// Throws if the pending reads exceed the limits on the number and the total size of mappings.
void requireCapacityForReads() {
  constexpr size_t maxReadCount = 2048;
  constexpr uint64_t maxTotalBytes = uint64_t{1} << 30;
  size_t readCount = 0;
  uint64_t totalBytes = 0;
  runWithStateLock([&] {
    readCount = getEventState().pendingReads.size();
    for (const MappedRead& read : getEventState().pendingReads) totalBytes += read.getSize();
  });
  if (readCount > maxReadCount || totalBytes > maxTotalBytes)
    throw Error(ExitCode::UsageError,
                "too many earlier launches were waiting for a user event ({} pending reads of {} bytes; the limits are "
                "{} reads and {} bytes)",
                readCount, totalBytes, maxReadCount, maxTotalBytes);
}

} // namespace

void addEventHooks(cl_icd_dispatch& table) {
  table.clCreateUserEvent = createUserEvent;
  table.clSetUserEventStatus = setUserEventStatus;
  table.clSetEventCallback = setEventCallback;
}

bool canBlock() {
  bool hasIncompleteUserEvent = true;
  runWithStateLock([&] { hasIncompleteUserEvent = !getEventState().incompleteUserEvents.empty(); });
  return !hasIncompleteUserEvent && !isInDriverCallback;
}

cl_event enqueueDeferredReads(cl_kernel kernel, const std::vector<KernelArgument>& arguments, const LaunchQueue& queue,
                              const fs::path& programDirectory, uint64_t launchNumber) {
  requireCapacityForReads();
  std::list<MappedRead> reads;
  // Keep the mappings even after an exception, because the driver still executes the reads that it has accepted.
  BOOST_SCOPE_EXIT_ALL(&) {
    runWithStateLock([&] { getEventState().pendingReads.splice(getEventState().pendingReads.end(), reads); });
  };
  std::vector<cl_event> waitList(queue.waitList, queue.waitList + (queue.waitList != nullptr ? queue.waitCount : 0));
  for (size_t index = 0; index < arguments.size(); ++index) {
    const fs::path path = programDirectory / CapturedProgram::getDeferredArgumentFile(launchNumber, index);
    if (arguments[index].memory == nullptr) {
      writeFile(path, arguments[index].argument.bytes);
      continue;
    }
    MappedRead& read = reads.emplace_back(path, arguments[index].argument.size);
    enqueueArgumentRead(arguments[index], queue, read.address, &read.event);
    waitList.push_back(read.event);
  }

  // The last read sets a flag, which shows that the other files are complete.
  MappedRead& flagRead = reads.emplace_back(programDirectory / CapturedProgram::getStartFlagFile(launchNumber), 1);
  char flag = CapturedProgram::startFlag;
  cl_int status = CL_SUCCESS;
  cl_mem flagBuffer = getNextDispatch().clCreateBuffer(
      queryValue<cl_context>(getNextDispatch().clGetKernelInfo, kernel, CL_KERNEL_CONTEXT),
      CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof flag, &flag, &status);
  if (status != CL_SUCCESS) throw Error(ExitCode::UsageError, "clCreateBuffer failed with error {}", status);
  flagRead.ownedBuffer = flagBuffer;
  enqueueArgumentRead(
      {{.size = sizeof flag}, flagBuffer},
      {queue.handle, static_cast<cl_uint>(waitList.size()), waitList.empty() ? nullptr : waitList.data()},
      flagRead.address, &flagRead.event);
  getNextDispatch().clRetainEvent(flagRead.event);
  return flagRead.event;
}

void releaseCompletedReads() {
  std::list<MappedRead> reads;
  runWithStateLock([&] { reads.swap(getEventState().pendingReads); });
  if (reads.empty()) return;
  reads.remove_if([](const MappedRead& read) { return read.isComplete(); });
  runWithStateLock([&] { getEventState().pendingReads.splice(getEventState().pendingReads.end(), reads); });
}

} // namespace clreduce::layer
