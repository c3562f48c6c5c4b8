#include "oracle/server/opencl.h"

#include "common/error.h"
#include "oracle/dispatch.h"
#include "oracle/server/system.h"

// clang-format off
/// Calls `X(name, parameterCount)` for each OpenCL function that the oracle uses.
#define FOR_EACH_FORWARDED_FUNCTION(X) \
  X(clGetPlatformIDs, 3) X(clGetPlatformInfo, 5) X(clGetDeviceIDs, 5) X(clGetDeviceInfo, 5) X(clRetainDevice, 1) \
  X(clReleaseDevice, 1) X(clCreateContext, 6) X(clRetainContext, 1) X(clReleaseContext, 1) \
  X(clCreateProgramWithSource, 5) X(clCreateProgramWithBinary, 7) X(clBuildProgram, 6) X(clCompileProgram, 9) \
  X(clLinkProgram, 9) X(clGetProgramInfo, 5) X(clGetProgramBuildInfo, 6) X(clRetainProgram, 1) X(clReleaseProgram, 1) \
  X(clCreateKernel, 3) X(clCreateKernelsInProgram, 4) X(clSetKernelArg, 4) X(clRetainKernel, 1) X(clReleaseKernel, 1) \
  X(clCreateCommandQueue, 4) X(clReleaseCommandQueue, 1) X(clEnqueueNDRangeKernel, 9) X(clFinish, 1) \
  X(clCreateBuffer, 5) X(clCreateImage, 6) X(clRetainMemObject, 1) X(clReleaseMemObject, 1) X(clCreateSampler, 5) \
  X(clRetainSampler, 1) X(clReleaseSampler, 1) X(clEnqueueReadBuffer, 9) X(clEnqueueReadImage, 11) \
  X(clGetEventInfo, 5) X(clReleaseEvent, 1) X(clGetExtensionFunctionAddress, 1) \
  X(clGetExtensionFunctionAddressForPlatform, 2) X(clCreateProgramWithIL, 4) X(clCreateSubBuffer, 5) \
  X(clGetMemObjectInfo, 5)
// clang-format on

namespace clreduce {
namespace {

cl_icd_dispatch exportedFunctions{};
const cl_icd_dispatch* activeDispatchTable = &exportedFunctions;
/// clIcdGetPlatformIDsKHR of an ICD that is loaded directly. Null otherwise.
decltype(exportedFunctions.clGetPlatformIDs) icdGetPlatformIds = nullptr;
bool usesLoader = false;

/// Fills `exportedFunctions` from `library`. Returns its first platform, or null if it has none.
cl_platform_id resolveEntryPoints(void* library) {
#define RESOLVE_SYMBOL(name, count)                                                                                    \
  exportedFunctions.name = reinterpret_cast<decltype(exportedFunctions.name)>(findSymbol(library, #name));
  FOR_EACH_FORWARDED_FUNCTION(RESOLVE_SYMBOL)
  constexpr const char* icdEntryPointName = "clIcdGetPlatformIDsKHR";
  void* icdEntryPoint = usesLoader ? nullptr : findSymbol(library, icdEntryPointName);
  if (!usesLoader && icdEntryPoint == nullptr && exportedFunctions.clGetExtensionFunctionAddress != nullptr)
    icdEntryPoint = exportedFunctions.clGetExtensionFunctionAddress(icdEntryPointName);
  icdGetPlatformIds = reinterpret_cast<decltype(icdGetPlatformIds)>(icdEntryPoint);
  if (icdGetPlatformIds != nullptr) exportedFunctions.clGetPlatformIDs = icdGetPlatformIds;
  cl_platform_id firstPlatform = nullptr;
  cl_uint count = 0;
  const bool querySucceeded = exportedFunctions.clGetPlatformIDs != nullptr &&
                              exportedFunctions.clGetPlatformIDs(1, &firstPlatform, &count) == CL_SUCCESS;
  return querySucceeded && count > 0 ? firstPlatform : nullptr;
}

/// Calls the dispatch table entry `Function` with `arguments`, and returns its result.
template <auto Function, class... Arguments> auto forwardCall(Arguments... arguments) {
  constexpr bool listsPlatforms = std::is_same_v<decltype(Function), decltype(&cl_icd_dispatch::clGetPlatformIDs)>;
  const auto function = (listsPlatforms ? exportedFunctions : *activeDispatchTable).*Function;
  if (function == nullptr)
    throw Error(ExitCode::OracleUnavailable, "the driver does not implement an OpenCL function that this job requires");
  const auto result = function(arguments...);
  if constexpr (std::is_same_v<decltype(result), const cl_int>) terminateIfCrashStatus(result);
  return result;
}

} // namespace

void loadOpenCl(const std::string& driver) {
  std::string errorMessage;
  // On a system without an ICD loader, the vendor's library may itself be named libOpenCL.
  const bool driverReplacesLoader =
      driver != loaderName && fs::path(driver).filename().string().starts_with("libOpenCL.");
  usesLoader = true;
  if (void* loader = driverReplacesLoader ? nullptr : openLibrary(loaderName, errorMessage); loader != nullptr)
    if ((driver == loaderName || loaderSupportsDriverSelection) && resolveEntryPoints(loader) != nullptr) return;
  usesLoader = false;
  void* library = openLibrary(driver, errorMessage);
  if (library == nullptr) throw Error(ExitCode::OracleUnavailable, "{}{}", driverLoadErrorPrefix, errorMessage);
  cl_platform_id platform = resolveEntryPoints(library);
  if (platform == nullptr) throw Error(ExitCode::OracleUnavailable, "the driver reports no OpenCL platform");
  // cl_khr_icd specifies that each OpenCL object starts with a pointer to its dispatch table.
  if (icdGetPlatformIds != nullptr) activeDispatchTable = *reinterpret_cast<const cl_icd_dispatch* const*>(platform);
}

/// Queries the loader's version with cl_loader_info. Older Khronos loaders lack that extension, and are identified by
/// their library path.
std::string getLoaderVersion() {
  if (!usesLoader) return "";
  using GetLoaderInfo = cl_int (*)(cl_uint, size_t, void*, size_t*);
  constexpr cl_uint loaderVersionQuery = 2;
  constexpr cl_uint loaderNameQuery = 3;
  const auto getLoaderInfo =
      reinterpret_cast<GetLoaderInfo>(exportedFunctions.clGetExtensionFunctionAddress("clGetICDLoaderInfoOCLICD"));
  std::vector<std::string> loaderInfo;
  for (const cl_uint parameterName : {loaderNameQuery, loaderVersionQuery})
    if (std::array<char, 256> text{};
        getLoaderInfo != nullptr && getLoaderInfo(parameterName, text.size() - 1, text.data(), nullptr) == CL_SUCCESS)
      loaderInfo.emplace_back(text.data());
  return loaderInfo.empty() ? getLibraryPath(loaderName) : joinStrings(loaderInfo);
}

} // namespace clreduce

using clreduce::forwardCall;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the OpenCL headers use other parameter names
extern "C" {
FOR_EACH_FORWARDED_FUNCTION(DEFINE_OPENCL_FUNCTION)
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
