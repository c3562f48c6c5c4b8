#include "oracle/capture/builds.h"

#include "oracle/capture/opened_files.h"

#include <utility>

namespace clreduce::layer {

/// The state of one build call. Access to the mutable members requires the state mutex.
struct Build {
  const BuildCall call;
  fs::path recordDirectory{}; ///< The program's capture directory. Empty if the program is not captured.
  /// The program being built. For a link, null until the driver returns the new program.
  cl_program handle = nullptr;
  std::optional<TrackedProgram> linked{}; ///< The linked program's state, until `handle` is set.
  bool wasNotified = false;
};

namespace {

/// Returns the program of `build`, or null if it has since been rebuilt or released. Requires the state mutex.
TrackedProgram* findProgram(Build& build) {
  TrackedProgram* program = build.linked ? &*build.linked : findTrackedProgram(build.handle);
  return program != nullptr && program->directory == build.recordDirectory ? program : nullptr;
}

/// Registers `handle` as the result of a link. The link's callback may run, and use the new program, before
/// clLinkProgram returns. Requires the state mutex.
void setHandle(Build& build, cl_program handle) {
  if (build.handle != nullptr || handle == nullptr) return;
  build.handle = handle;
  registerProgram(handle, std::exchange(build.linked, std::nullopt));
}

struct DeviceStatuses {
  bool isInProgress = false;
  cl_device_id failedDevice = nullptr;
};

DeviceStatuses queryDeviceStatuses(cl_program handle, std::vector<cl_device_id> devices) {
  if (size_t size = 0; devices.empty() && getNextDispatch().clGetProgramInfo(handle, CL_PROGRAM_DEVICES, 0, nullptr,
                                                                             &size) == CL_SUCCESS) {
    devices.resize(size / sizeof(cl_device_id));
    getNextDispatch().clGetProgramInfo(handle, CL_PROGRAM_DEVICES, size, static_cast<void*>(devices.data()), nullptr);
  }
  DeviceStatuses statuses;
  for (cl_device_id device : devices) {
    cl_build_status status = CL_BUILD_SUCCESS;
    getNextDispatch().clGetProgramBuildInfo(handle, device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status, nullptr);
    statuses.isInProgress = statuses.isInProgress || status == CL_BUILD_IN_PROGRESS || status == CL_BUILD_NONE;
    if (status == CL_BUILD_ERROR && statuses.failedDevice == nullptr) statuses.failedDevice = device;
  }
  return statuses;
}

void recordResult(Build& build, cl_int status, cl_device_id failedDevice) {
  const std::string deviceName = failedDevice != nullptr ? queryDeviceFullName(nullptr, &failedDevice) : "";
  runWithStateLock([&] {
    stopSavingOpenedFiles(build.recordDirectory);
    TrackedProgram* program = findProgram(build);
    // A CL_SUCCESS from the API call must not overwrite the result that its callback has recorded.
    if (program == nullptr || (program->pendingBuild == nullptr && status == CL_SUCCESS)) return;
    program->pendingBuild = nullptr;
    if (!deviceName.empty()) program->captured.device = deviceName;
    program->recordCall(build.call.name, status);
  });
}

void pollStatus(Build& build, cl_program handle, bool hasEnded) {
  auto [isInProgress, failedDevice] = queryDeviceStatuses(handle, build.call.devices);
  if (failedDevice != nullptr)
    recordResult(build, build.call.failureStatus, failedDevice);
  else if (hasEnded || !isInProgress)
    recordResult(build, CL_SUCCESS, nullptr);
}

void handleBuildCompletion(cl_program handle, void* data) {
  const std::shared_ptr<Build>& build = *static_cast<std::shared_ptr<Build>*>(data);
  runWithStateLock([&] {
    build->wasNotified = true;
    setHandle(*build, handle);
  });
  if (handle != nullptr) pollStatus(*build, handle, true);
  runInDriverCallback([&] { build->call.callback(handle, build->call.callbackData); });
}

cl_program invokeAndRecordBuild(const std::shared_ptr<Build>& build, const InvokeBuild& invokeDriverBuild,
                                cl_int& status) {
  bool isRecorded = false;
  runWithStateLock([&] {
    TrackedProgram* program = build->linked ? &*build->linked : findTrackedProgram(build->handle);
    if (program == nullptr) return;
    build->recordDirectory = program->directory;
    program->pendingBuild = build;
    isRecorded = true;
    program->recordCall(build->call.name, std::nullopt);
  });
  const BuildCall& call = build->call;
  const bool wrapsCallback = isRecorded && call.callback != nullptr;
  // The callback's data is never freed, since drivers differ in whether they call it after an error.
  cl_program handle = wrapsCallback ? invokeDriverBuild(handleBuildCompletion, new std::shared_ptr(build), status)
                                    : invokeDriverBuild(call.callback, call.callbackData, status);
  bool wasNotified = false;
  runWithStateLock([&] {
    setHandle(*build, handle);
    wasNotified = build->wasNotified;
  });
  if (!isRecorded || (wrapsCallback && status == CL_SUCCESS)) return handle;
  // The callback may have released the program.
  const bool canQuery = status == call.failureStatus && handle != nullptr && !wasNotified;
  recordResult(*build, status, canQuery ? queryDeviceStatuses(handle, call.devices).failedDevice : nullptr);
  return handle;
}

} // namespace

cl_int runBuild(cl_program handle, BuildCall call, const InvokeBuild& invokeDriverBuild) {
  cl_int status = CL_SUCCESS;
  invokeAndRecordBuild(std::make_shared<Build>(Build{.call = std::move(call), .handle = handle}), invokeDriverBuild,
                       status);
  return status;
}

cl_program runLink(std::optional<TrackedProgram> linked, BuildCall call, const InvokeBuild& invokeDriverBuild,
                   cl_int* status) {
  cl_int driverStatus = CL_SUCCESS;
  cl_program handle =
      invokeAndRecordBuild(std::make_shared<Build>(Build{.call = std::move(call), .linked = std::move(linked)}),
                           invokeDriverBuild, driverStatus);
  if (status != nullptr) *status = driverStatus;
  return handle;
}

void pollBuild(cl_program handle) {
  std::shared_ptr<Build> build;
  runWithStateLock([&] {
    if (const TrackedProgram* program = findTrackedProgram(handle)) build = program->pendingBuild;
  });
  if (build != nullptr && build->call.callback != nullptr) pollStatus(*build, handle, false);
}

void recordLateCompilation(cl_program handle, const char* call, std::optional<cl_int> status) {
  pollBuild(handle);
  // CL_INVALID_VALUE and lower codes are application errors, such as an unknown kernel name.
  if (status && *status <= CL_INVALID_VALUE) status = CL_SUCCESS;
  runWithStateLock([&] {
    TrackedProgram* program = findTrackedProgram(handle);
    // The call must not overwrite the record of a build that has failed or is still running.
    if (program != nullptr && program->pendingBuild == nullptr &&
        program->captured.lastCallStatus.value_or(CL_SUCCESS) == CL_SUCCESS)
      program->recordCall(call, status);
  });
}

} // namespace clreduce::layer
