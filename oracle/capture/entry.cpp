// The entry points of the capture library. An ICD loader that supports layers loads it as a layer. With any other
// loader it is preloaded, and the application binds to its functions directly or obtains them from dlsym.
#include "oracle/capture/layer.h"
#include "oracle/dispatch.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstring>

// clang-format off
/// The intercepted functions, each with its parameter count. clGetPlatformIDs is included to detect that the
/// application uses OpenCL.
#define INTERCEPTED_FUNCTIONS(X) \
  X(clGetPlatformIDs, 3) X(clCreateProgramWithSource, 5) X(clCreateProgramWithIL, 4) X(clCreateProgramWithBinary, 7) \
  X(clBuildProgram, 6) X(clCompileProgram, 9) X(clLinkProgram, 9) X(clGetProgramInfo, 5) X(clCreateKernel, 3) \
  X(clCreateKernelsInProgram, 4) X(clSetKernelArg, 4) X(clEnqueueNDRangeKernel, 9) X(clCreateBuffer, 5) \
  X(clCreateBufferWithProperties, 6) X(clCreateSubBuffer, 5) X(clCreateImage, 6) X(clCreateImageWithProperties, 7) \
  X(clCreateImage2D, 8) X(clCreateImage3D, 10) X(clCreateSampler, 5) X(clCreateSamplerWithProperties, 3) \
  X(clSetProgramSpecializationConstant, 4) X(clGetExtensionFunctionAddressForPlatform, 2) \
  X(clGetProgramBuildInfo, 6) X(clEnqueueTask, 5) X(clCloneKernel, 2) X(clSetKernelArgSVMPointer, 3) \
  X(clCreateUserEvent, 2) X(clSetUserEventStatus, 2) X(clSetEventCallback, 4)
/// The functions that the capture library calls but does not intercept.
#define CALLED_FUNCTIONS(X) \
  X(clGetPlatformInfo, 5) X(clGetDeviceInfo, 5) X(clGetContextInfo, 5) X(clGetKernelInfo, 5) X(clGetMemObjectInfo, 5) \
  X(clGetImageInfo, 5) X(clGetSamplerInfo, 5) X(clEnqueueReadBuffer, 9) X(clEnqueueReadImage, 11) \
  X(clGetEventInfo, 5) X(clRetainEvent, 1) X(clReleaseEvent, 1) X(clReleaseMemObject, 1)
// clang-format on

namespace clreduce::layer {
namespace {

std::atomic<const cl_icd_dispatch*> nextLayer = nullptr;
/// The library handle that the application passed to dlsym to obtain OpenCL functions.
std::atomic<void*> openedLoader = nullptr;

using DlsymFunction = void* (*)(void*, const char*);

DlsymFunction getRealDlsym() {
  static const auto function = reinterpret_cast<DlsymFunction>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
  return function;
}

/// Returns a dlsym handle for the ICD loader. A module, such as a Python extension, may load the loader with RTLD_LOCAL
/// and under a different file name.
void* getLoaderHandle() {
  if (openedLoader != nullptr) return openedLoader;
  if (getRealDlsym()(RTLD_NEXT, "clGetPlatformIDs") != nullptr) return RTLD_NEXT;
  std::string name = "libOpenCL.so.1";
  const auto matchLoaderLibrary = [](dl_phdr_info* library, size_t /*size*/, void* foundName) {
    if (!std::string_view(basename(library->dlpi_name)).starts_with("libOpenCL")) return 0;
    *static_cast<std::string*>(foundName) = library->dlpi_name;
    return 1;
  };
  dl_iterate_phdr(matchLoaderLibrary, &name);
  return dlopen(name.c_str(), RTLD_LAZY);
}

/// Returns true if `handle` is the ICD loader, which is taken to be the first library in which dlsym finds an OpenCL
/// function. `foundFunction` is the result of that lookup, and `hookFunction` is this library's definition.
bool isLoaderHandle(void* handle, const void* foundFunction, const void* hookFunction) {
  void* firstHandle = nullptr;
  return foundFunction != nullptr && foundFunction != hookFunction &&
         (openedLoader.compare_exchange_strong(firstHandle, handle) || firstHandle == handle);
}

const cl_icd_dispatch& getLoaderDispatch() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch functions{};
    void* handle = getLoaderHandle();
#define RESOLVE_FUNCTION(name, count)                                                                                  \
  functions.name =                                                                                                     \
      handle != nullptr ? reinterpret_cast<decltype(functions.name)>(getRealDlsym()(handle, #name)) : nullptr;
    INTERCEPTED_FUNCTIONS(RESOLVE_FUNCTION)
    CALLED_FUNCTIONS(RESOLVE_FUNCTION)
    return functions;
  }();
  return table;
}

/// Calls the hook for `Function`, or the loader if there is no hook. If this library is also loaded as a layer, always
/// calls the loader, which then calls the hook.
template <auto Function, class... Arguments> auto forwardCall(Arguments... arguments) {
  const auto hookFunction = getHooks().*Function;
  using Result = Signature<decltype(Function)>::Result;
  // Without an ICD loader, the application is only probing for OpenCL
  if (getLoaderDispatch().*Function == nullptr) {
    if constexpr (std::is_pointer_v<Result>)
      return Result{};
    else
      return Result{CL_INVALID_OPERATION};
  }
  return (hookFunction != nullptr && nextLayer == nullptr ? hookFunction : getLoaderDispatch().*Function)(arguments...);
}

} // namespace

const cl_icd_dispatch& getNextDispatch() { return nextLayer != nullptr ? *nextLayer : getLoaderDispatch(); }

} // namespace clreduce::layer

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the OpenCL headers use another naming style

using namespace clreduce::layer;

// the OpenCL headers use snake case
extern "C" {

INTERCEPTED_FUNCTIONS(DEFINE_OPENCL_FUNCTION)

// Defines dlsym under another C++ name. RTLD_NEXT depends on the caller's address, so forwarding must be a tail call,
// which the declaration in <dlfcn.h> prevents.
void* interceptDlsym(void* handle, const char* symbol) __asm__("dlsym");

void* interceptDlsym(void* handle, const char* symbol) {
  void* hookFunction = nullptr;
  if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && nextLayer == nullptr && std::strncmp(symbol, "cl", 2) == 0) {
#define MATCH_HOOK(name, count)                                                                                        \
  if (std::strcmp(symbol, #name) == 0) hookFunction = reinterpret_cast<void*>(&::name);
    INTERCEPTED_FUNCTIONS(MATCH_HOOK)
  }
  if (hookFunction != nullptr && isLoaderHandle(handle, getRealDlsym()(handle, symbol), hookFunction))
    return hookFunction;
  [[clang::musttail]] return getRealDlsym()(handle, symbol);
}

cl_int clGetLayerInfo(cl_layer_info parameterName, size_t capacity, void* value, size_t* size) {
  constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (parameterName != CL_LAYER_API_VERSION || (value != nullptr && capacity < sizeof version)) return CL_INVALID_VALUE;
  if (value != nullptr) std::memcpy(value, &version, sizeof version);
  if (size != nullptr) *size = sizeof version;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entryCount, const cl_icd_dispatch* target, cl_uint* layerEntryCount,
                   const cl_icd_dispatch** layerDispatch) {
  if (target == nullptr || layerEntryCount == nullptr || layerDispatch == nullptr) return CL_INVALID_VALUE;
  nextLayer = target;
  *layerEntryCount = std::min<cl_uint>(entryCount, sizeof(cl_icd_dispatch) / sizeof target->clBuildProgram);
  *layerDispatch = &getHooks(); // the loader fills in the null entries
  return CL_SUCCESS;
}

/// The 2026 Khronos loader calls only this initialization function.
cl_int clInitLayerWithProperties(cl_uint entryCount, const cl_icd_dispatch* target, cl_uint* layerEntryCount,
                                 const cl_icd_dispatch** layerDispatch, const cl_ulong* /*properties*/) {
  return clInitLayer(entryCount, target, layerEntryCount, layerDispatch);
}

cl_int clDeinitLayer() { return CL_SUCCESS; }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
