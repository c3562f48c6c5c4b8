// The hooks for kernels. They record the API call in progress and, if requested, the last launch of each kernel with
// its arguments.

#include "oracle/capture/builds.h"
#include "oracle/capture/deferred_reads.h"

#include <atomic>
#include <utility>

namespace clreduce::layer {

namespace {

constexpr const char* launchCallName = "clEnqueueNDRangeKernel";

uint64_t maxLaunchBytes = 0; ///< The size limit of a launch's arguments, or 0 if launches are not saved.
std::atomic<uint64_t> lastLaunchNumber = 0;

Geometry getGeometry(cl_uint dimensions, const size_t* offset, const size_t* global, const size_t* local) {
  Geometry geometry{.local = local != nullptr ? Range{1, 1, 1} : Range{}};
  for (cl_uint dimension = 0; global != nullptr && dimension < std::min(dimensions, 3U); ++dimension) {
    geometry.global[dimension] = global[dimension];
    if (local != nullptr) geometry.local[dimension] = local[dimension];
    if (offset != nullptr) geometry.offset[dimension] = offset[dimension];
  }
  return geometry;
}

/// Sets the arguments of `launch`, or its `captureError`. Returns the event of the deferred reads, or null if no reads
/// were deferred. It may block in the driver, so the caller must not hold the state mutex.
cl_event readArguments(cl_kernel kernel, const LaunchQueue& queue, const fs::path& programDirectory,
                       CapturedProgram::SavedLaunch& launch) {
  try {
    releaseCompletedReads();
    std::vector<KernelArgument> arguments = getArguments(kernel, maxLaunchBytes);
    cl_event deferredReads =
        canBlock() ? nullptr : enqueueDeferredReads(kernel, arguments, queue, programDirectory, launch.sequenceNumber);
    for (KernelArgument& source : arguments) {
      if (deferredReads == nullptr && source.memory != nullptr) {
        source.argument.bytes.resize(source.argument.size);
        enqueueArgumentRead(source, queue, source.argument.bytes.data(), nullptr);
      }
      launch.arguments.push_back(std::move(source.argument));
    }
    return deferredReads;
  } catch (const std::exception& error) {
    launch.arguments.clear();
    launch.captureError = error.what();
    return nullptr;
  }
}

/// Adds `launch` of `kernelName` to `program`, and writes its argument files unless `isDeferred` is true. Requires the
/// state mutex.
void saveLaunch(TrackedProgram& program, const std::string& kernelName, CapturedProgram::SavedLaunch launch,
                bool isDeferred) {
  CapturedProgram& captured = program.captured;
  captured.promoteDeferredLaunches(program.directory);
  launch.followsEarlierLaunch = captured.wasLaunched;
  writeFile(program.directory / CapturedProgram::getUnfinishedMarkerFile(launch.sequenceNumber), "");
  if (isDeferred) {
    captured.deferredLaunches.push_back({kernelName, std::move(launch)});
  } else {
    for (size_t index = 0; index < launch.arguments.size(); ++index)
      writeFile(program.directory / CapturedProgram::getArgumentFile(kernelName, index),
                std::exchange(launch.arguments[index].bytes, ""));
    captured.launches[captured.lastKernel = kernelName] = std::move(launch);
  }
  captured.lastCall.clear(); // forces `recordLaunchCall` to save program.json
}

/// Records a launch as the last API call of `program`. Requires the state mutex.
void recordLaunchCall(TrackedProgram& program) {
  program.captured.wasLaunched = true;
  // The kernel runs asynchronously, so the return of the call is not recorded separately.
  program.recordCall(launchCallName, CL_SUCCESS);
}

void removeUnfinishedMarker(cl_event /*event*/, cl_int /*executionStatus*/, void* data) {
  const std::unique_ptr<fs::path> marker(static_cast<fs::path*>(data));
  std::error_code ignored;
  fs::remove(*marker, ignored);
}

/// Captures a launch of `kernel`, and forwards it to the driver by calling `enqueueLaunch(queue, event)`. Returns the
/// driver's status.
template <class Enqueue>
cl_int captureLaunch(cl_kernel kernel, const Geometry& geometry, LaunchQueue queue, cl_event* event,
                     Enqueue enqueueLaunch) {
  auto* handle = queryValue<cl_program>(getNextDispatch().clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  fs::path programDirectory;
  runWithStateLock([&] {
    TrackedProgram* program = findTrackedProgram(handle);
    if (program != nullptr && maxLaunchBytes > 0) programDirectory = program->directory;
    if (program != nullptr && maxLaunchBytes == 0) recordLaunchCall(*program);
  });
  if (programDirectory.empty()) return enqueueLaunch(queue, event);

  const uint64_t launchNumber = ++lastLaunchNumber;
  CapturedProgram::SavedLaunch launch{.geometry = geometry, .arguments = {}, .sequenceNumber = launchNumber};
  cl_event deferredReads = readArguments(kernel, queue, programDirectory, launch);
  const auto kernelName =
      queryValue<std::array<char, 1024>>(getNextDispatch().clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  runWithStateLock([&] {
    TrackedProgram* program = findTrackedProgram(handle);
    if (program == nullptr) return;
    saveLaunch(*program, kernelName.data(), std::move(launch), deferredReads != nullptr);
    recordLaunchCall(*program);
  });

  // The deferred reads wait for the launch's wait list.
  if (deferredReads != nullptr) queue = {queue.handle, 1, &deferredReads};
  cl_event launchEvent = nullptr;
  const cl_int status = enqueueLaunch(queue, &launchEvent);
  if (deferredReads != nullptr) getNextDispatch().clReleaseEvent(deferredReads);
  auto* marker = new fs::path(programDirectory / CapturedProgram::getUnfinishedMarkerFile(launchNumber));
  if (status != CL_SUCCESS ||
      getNextDispatch().clSetEventCallback(launchEvent, CL_COMPLETE, removeUnfinishedMarker, marker) != CL_SUCCESS)
    removeUnfinishedMarker(nullptr, status, marker);
  if (status == CL_SUCCESS && event != nullptr) *event = launchEvent;
  if (status == CL_SUCCESS && event == nullptr) getNextDispatch().clReleaseEvent(launchEvent);
  return status;
}

cl_int enqueueRange(cl_command_queue handle, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                    const size_t* global, const size_t* local, cl_uint waitCount, const cl_event* waitList,
                    cl_event* event) {
  return captureLaunch(kernel, getGeometry(dimensions, offset, global, local), {handle, waitCount, waitList}, event,
                       [&](const LaunchQueue& queue, cl_event* launchEvent) {
                         return getNextDispatch().clEnqueueNDRangeKernel(handle, kernel, dimensions, offset, global,
                                                                         local, queue.waitCount, queue.waitList,
                                                                         launchEvent);
                       });
}

cl_int enqueueTask(cl_command_queue handle, cl_kernel kernel, cl_uint waitCount, const cl_event* waitList,
                   cl_event* event) {
  return captureLaunch(
      kernel, {}, {handle, waitCount, waitList}, event, [&](const LaunchQueue& queue, cl_event* launchEvent) {
        return getNextDispatch().clEnqueueTask(handle, kernel, queue.waitCount, queue.waitList, launchEvent);
      });
}

cl_kernel createKernel(cl_program program, const char* name, cl_int* status) {
  recordLateCompilation(program, "clCreateKernel", std::nullopt);
  cl_int driverStatus = CL_SUCCESS;
  cl_kernel kernel = getNextDispatch().clCreateKernel(program, name, &driverStatus);
  if (status != nullptr) *status = driverStatus;
  recordLateCompilation(program, "clCreateKernel", driverStatus);
  runWithStateLock([&] { clearArguments(kernel); });
  return kernel;
}

cl_int createKernels(cl_program program, cl_uint capacity, cl_kernel* kernels, cl_uint* count) {
  recordLateCompilation(program, "clCreateKernelsInProgram", std::nullopt);
  cl_uint createdCount = 0;
  const cl_int status = getNextDispatch().clCreateKernelsInProgram(program, capacity, kernels, &createdCount);
  recordLateCompilation(program, "clCreateKernelsInProgram", status);
  if (count != nullptr) *count = createdCount;
  runWithStateLock([&] {
    for (cl_uint index = 0; kernels != nullptr && index < std::min(createdCount, capacity); ++index)
      clearArguments(kernels[index]);
  });
  return status;
}

} // namespace

void addLaunchHooks(cl_icd_dispatch& table) {
  table.clCreateKernel = createKernel;
  table.clCreateKernelsInProgram = createKernels;
  table.clEnqueueNDRangeKernel = enqueueRange;
  table.clEnqueueTask = enqueueTask;
  const char* limit = std::getenv(captureLaunchesVariable);
  if (limit == nullptr) return;
  maxLaunchBytes = std::strtoull(limit, nullptr, 10);
  addArgumentHooks(table);
  addEventHooks(table);
}

} // namespace clreduce::layer
