#pragma once
// Records the result of each build. If the application passes a callback, the API call may return before the build
// ends, and only CL_PROGRAM_BUILD_STATUS reports the result.

#include "oracle/capture/layer.h"

namespace clreduce::layer {

using BuildCallback = void (*)(cl_program, void*);

/// One call of clBuildProgram, clCompileProgram or clLinkProgram.
struct BuildCall {
  const char* name;
  cl_int failureStatus; ///< The status that the call returns for a failed build without a callback.
  /// The devices to build for. Empty selects all devices of the program.
  std::vector<cl_device_id> devices;
  BuildCallback callback;
  void* callbackData;
};

/// Forwards the call to the driver with the given callback and callback data. Returns the program, and sets the status.
using InvokeBuild = std::function<cl_program(BuildCallback, void*, cl_int&)>;

/// Runs the clBuildProgram or clCompileProgram `call` on `handle` through `invokeDriverBuild`, and records its result.
/// Returns the call's status.
cl_int runBuild(cl_program handle, BuildCall call, const InvokeBuild& invokeDriverBuild);
/// Runs the clLinkProgram `call` through `invokeDriverBuild`, and records its result in `linked`, if that is set.
/// Returns the new program, and sets `status` unless it is null.
cl_program runLink(std::optional<TrackedProgram> linked, BuildCall call, const InvokeBuild& invokeDriverBuild,
                   cl_int* status);

/// Records the result of the asynchronous build of `handle`, if the driver reports that it has ended.
void pollBuild(cl_program handle);

/// Records the API call `call` on the built program `handle`, during which a driver may generate code. `status` is
/// unset before the call, and is its result afterwards.
void recordLateCompilation(cl_program handle, const char* call, std::optional<cl_int> status);

} // namespace clreduce::layer
