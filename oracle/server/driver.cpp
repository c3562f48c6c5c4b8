#include "oracle/server/driver.h"

#include "common/error.h"
#include "oracle/server/events.h"
#include "oracle/server/launcher.h"
#include "oracle/server/opencl.h"
#include "oracle/server/system.h"

#include <boost/algorithm/string.hpp>

namespace clreduce {
namespace {

std::vector<cl::Platform> loadPlatforms(const DeviceTarget& target) {
  loadOpenCl(target.driver);
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  return platforms;
}

std::vector<cl::Device> getPlatformDevices(const cl::Platform& platform) {
  std::vector<cl::Device> devices;
  platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  return devices;
}

/// Truncates `text` at the first NUL, newline or tab, and trims it. Some drivers pad strings with spaces or extra NULs.
std::string normalizeInfoString(const std::string& text) {
  return boost::trim_copy(text.substr(0, text.find_first_of(std::string_view("\0\n\t", 3))));
}

std::string getDeviceTypeName(const cl::Device& device) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  const bool isGpu = (type & CL_DEVICE_TYPE_GPU) != 0;
  const bool isCpu = (type & CL_DEVICE_TYPE_CPU) != 0;
  if (isGpu && isCpu) return "simulator"; // Oclgrind reports every device type
  if (isGpu) return "gpu";
  return isCpu ? "cpu" : "accelerator";
}

DeviceInfo describePlatform(const DeviceTarget& target, const cl::Platform& platform, unsigned platformIndex) {
  DeviceInfo info;
  info.library = getLibraryPath(target.driver);
  info.platformIndex = platformIndex;
  info.loader = normalizeInfoString(getLoaderVersion());
  info.platform = normalizeInfoString(platform.getInfo<CL_PLATFORM_NAME>());
  info.platformVersion = normalizeInfoString(platform.getInfo<CL_PLATFORM_VERSION>());
  return info;
}

DeviceInfo describeDevice(DeviceInfo info, const cl::Device& device, unsigned deviceIndex) {
  info.deviceIndex = deviceIndex;
  info.name = normalizeInfoString(device.getInfo<CL_DEVICE_NAME>());
  info.type = getDeviceTypeName(device);
  info.driverVersion = normalizeInfoString(device.getInfo<CL_DRIVER_VERSION>());
  info.languageVersion = normalizeInfoString(device.getInfo<CL_DEVICE_OPENCL_C_VERSION>());
  info.extensions = normalizeInfoString(device.getInfo<CL_DEVICE_EXTENSIONS>());
  std::array<char, 1024> ilVersions{};
  clGetDeviceInfo(device(), CL_DEVICE_IL_VERSION, ilVersions.size() - 1, ilVersions.data(), nullptr);
  info.supportsSpirv = std::string_view(ilVersions.data()).contains("SPIR-V");
  return info;
}

std::vector<cl::Kernel> createAllKernels(cl::Program& program) {
  std::vector<cl::Kernel> kernels;
  // A source may have no kernels, and `createKernels` reports an error in that case.
  cl_uint kernelCount = 0;
  if (clCreateKernelsInProgram(program(), 0, nullptr, &kernelCount) != CL_SUCCESS || kernelCount > 0)
    program.createKernels(&kernels);
  return kernels;
}

} // namespace

Driver::Driver(const DeviceTarget& target) {
  const auto platforms = loadPlatforms(target);
  const auto devices = target.platformIndex < platforms.size() ? getPlatformDevices(platforms[target.platformIndex])
                                                               : std::vector<cl::Device>{};
  if (target.deviceIndex >= devices.size())
    throw Error(ExitCode::OracleUnavailable,
                "the driver has no device with index {} on platform {}. Run clreduce devices", target.deviceIndex,
                target.platformIndex);
  device_ = devices[target.deviceIndex];
  deviceInfo_ = describeDevice(describePlatform(target, platforms[target.platformIndex], target.platformIndex), device_,
                               target.deviceIndex);
  context_ = cl::Context(device_);
  deviceInfo_.buildIds = getLoadedBuildIds();
}

std::vector<DeviceInfo> Driver::listDevices(const DeviceTarget& target) {
  std::vector<DeviceInfo> deviceInfos;
  unsigned platformIndex = 0;
  for (const cl::Platform& platform : loadPlatforms(target)) {
    const DeviceInfo platformInfo = describePlatform(target, platform, platformIndex++);
    unsigned deviceIndex = 0;
    for (const cl::Device& device : getPlatformDevices(platform))
      deviceInfos.push_back(describeDevice(platformInfo, device, deviceIndex++));
    if (deviceIndex == 0) deviceInfos.push_back(platformInfo);
  }
  return deviceInfos;
}

void Driver::requireSuccess(cl_int status, const char* functionName, const cl::Program& program) const {
  if (status == CL_SUCCESS) return;
  if (program() != nullptr) fmt::print(stderr, "{}\n", program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_).c_str());
  throw cl::Error(status, functionName);
}

cl::Program Driver::createProgram(const std::string& source) const {
  if (!isSpirv(source)) return {context_, source.empty() ? "\n" : source};
  // Before OpenCL 2.1, clCreateProgramWithIL exists only as an extension function.
  const auto extensionFunction =
      deviceInfo_.extensions.contains("cl_khr_il_program")
          ? reinterpret_cast<decltype(&clCreateProgramWithIL)>(clGetExtensionFunctionAddressForPlatform(
                cl::Platform(device_.getInfo<CL_DEVICE_PLATFORM>())(), "clCreateProgramWithILKHR"))
          : nullptr;
  cl_int status = CL_SUCCESS;
  cl::Program program((extensionFunction != nullptr ? extensionFunction : clCreateProgramWithIL)(
      context_(), source.data(), source.size(), &status));
  requireSuccess(status, "clCreateProgramWithIL", {});
  return program;
}

void Driver::buildProgram(const cl::Program& program, const std::string& options) const {
  requireSuccess(clBuildProgram(program(), 1, &device_(), options.c_str(), nullptr, nullptr), "clBuildProgram",
                 program);
}

cl::Program Driver::compileAndLink(const Job& job) const {
  emitStage(Stage::Compile);
  std::vector<std::string> sources{job.source};
  sources.insert(sources.end(), job.linkedSources.begin(), job.linkedSources.end());
  std::vector<cl::Program> objects;
  std::vector<cl_program> handles;
  for (const std::string& source : sources) {
    const cl::Program& object = objects.emplace_back(createProgram(source));
    handles.push_back(object());
    requireSuccess(clCompileProgram(object(), 1, &device_(), joinStrings(job.options).c_str(), 0, nullptr, nullptr,
                                    nullptr, nullptr),
                   "clCompileProgram", object);
  }
  if (job.lastStage == Stage::Compile) return objects.front();
  emitStage(Stage::Link);
  cl_int status = CL_SUCCESS;
  cl::Program linkedProgram(clLinkProgram(context_(), 1, &device_(), job.linkOptions->c_str(),
                                          static_cast<cl_uint>(handles.size()), handles.data(), nullptr, nullptr,
                                          &status));
  requireSuccess(status, "clLinkProgram", linkedProgram);
  return linkedProgram;
}

void Driver::runJob(const Job& job) const {
  if (isSpirv(job.source) && !deviceInfo_.supportsSpirv)
    throw Error(ExitCode::OracleUnavailable, "the device '{}' does not support SPIR-V", deviceInfo_.name);
  const auto enterStage = [&](Stage stage) {
    const bool isRequested = std::ranges::count(job.getStages(), stage) > 0;
    if (isRequested) emitStage(stage);
    return isRequested;
  };
  // These objects are released after the result event, so that a crash in the driver's cleanup fails no stage.
  cl::Program program;
  cl::Program reloadedProgram;
  std::vector<cl::Kernel> kernels;
  std::vector<cl::Kernel> reloadedKernels;
  try {
    cl::Program::Binaries binaries;
    if (job.linkOptions) {
      program = compileAndLink(job);
    } else {
      emitStage(Stage::Build);
      program = createProgram(job.source);
      buildProgram(program, joinStrings(job.options));
    }
    if (enterStage(Stage::Binary)) binaries = program.getInfo<CL_PROGRAM_BINARIES>();
    if (enterStage(Stage::Kernels)) kernels = createAllKernels(program);
    if (enterStage(Stage::Reload)) {
      reloadedProgram = cl::Program(context_, {device_}, binaries);
      buildProgram(reloadedProgram, joinStrings(job.options));
      reloadedKernels = createAllKernels(reloadedProgram);
    }
    if (job.localSize) job.launch->geometry.local = *job.localSize;
    if (enterStage(Stage::Run))
      saveOutputs(
          launchKernel(*job.launch, job.launchesReloadedProgram ? reloadedProgram : program, context_, device_));
    emitSuccess();
  } catch (const cl::Error& error) {
    fmt::print(stderr, "{} failed with error {}\n", error.what(), error.err());
    emitApiError(error.err());
  }
}

} // namespace clreduce
