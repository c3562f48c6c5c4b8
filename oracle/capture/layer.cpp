// The hooks for creating, building and linking programs. Each program is saved before the driver receives it, because
// the driver may crash the process.
#include "oracle/capture/layer.h"

#include "common/build_options.h"
#include "oracle/capture/builds.h"
#include "oracle/capture/opened_files.h"
#include "oracle/execution_result.h"
#include "oracle/includes.h"
#include "oracle/source_override.h"

#include <boost/algorithm/string/trim.hpp>

namespace clreduce::layer {

namespace {

/// The layer's global state. It is never destroyed, since applications call OpenCL from destructors.
struct LayerState {
  fs::path captureDirectory;
  std::map<cl_program, TrackedProgram> programs;
  unsigned lastProgramNumber = 0;
  std::mutex mutex;
};

LayerState& getLayerState() {
  static LayerState& instance = *new LayerState;
  return instance;
}

/// Creates the next unused program-N directory for `captured`. Directory creation is atomic, so concurrent processes
/// get different numbers.
TrackedProgram createTrackedProgram(CapturedProgram captured) {
  fs::path directory;
  do directory = getLayerState().captureDirectory / fmt::format("program-{}", ++getLayerState().lastProgramNumber);
  while (!fs::create_directory(directory));
  captured.environment = getDriverVariables();
  return {directory, std::move(captured)};
}

/// Calls `captureInput` to capture the program's input, then `createInDriver` to forward the API call `name` to the
/// driver. Returns the new program, and sets `status` unless it is null.
template <class Save, class Create>
cl_program captureProgramCreation(const char* name, cl_int* status, Save captureInput, Create createInDriver) {
  std::optional<TrackedProgram> program;
  runWithStateLock([&] {
    if (!getLayerState().captureDirectory.empty()) program = captureInput();
    if (program) program->recordCall(name, std::nullopt);
  });
  cl_int driverStatus = CL_SUCCESS;
  cl_program handle = createInDriver(&driverStatus);
  if (status != nullptr) *status = driverStatus;
  runWithStateLock([&] {
    if (program) program->recordCall(name, driverStatus);
    registerProgram(handle, std::move(program));
  });
  return handle;
}

/// Creates a program directory, and writes the program's input `bytes` to `file` in it.
TrackedProgram saveProgramInput(ProgramInputKind inputKind, const char* file, std::string_view bytes,
                                cl_context context) {
  TrackedProgram program = createTrackedProgram({.inputKind = inputKind,
                                                 .units = {{file, "", fs::current_path()}},
                                                 .device = queryDeviceFullName(context, nullptr)});
  writeFile(program.directory / file, bytes);
  return program;
}

cl_program createWithSource(cl_context context, cl_uint count, const char** strings, const size_t* lengths,
                            cl_int* status) {
  std::string source;
  std::string overriddenSource;
  runWithStateLock([&] {
    for (cl_uint index = 0; strings != nullptr && index < count && strings[index] != nullptr; ++index) {
      source +=
          lengths != nullptr && lengths[index] != 0 ? std::string_view(strings[index], lengths[index]) : strings[index];
      source.erase(source.find_last_not_of('\0') + 1); // a length may include the NUL terminator
    }
    overriddenSource = addSourceOverrides(source);
  });
  const auto captureInput = [&] { return saveProgramInput(ProgramInputKind::Source, "source.cl", source, context); };
  cl_program handle =
      captureProgramCreation("clCreateProgramWithSource", status, captureInput, [&](cl_int* driverStatus) {
        const char* text = overriddenSource.c_str();
        return overriddenSource.empty()
                   ? getNextDispatch().clCreateProgramWithSource(context, count, strings, lengths, driverStatus)
                   : getNextDispatch().clCreateProgramWithSource(context, 1, &text, nullptr, driverStatus);
      });
  if (!overriddenSource.empty()) runWithStateLock([&] { setOriginalSource(handle, std::move(source)); });
  return handle;
}

/// The driver's clCreateProgramWithILKHR, which applications query from the platform before OpenCL 2.1.
decltype(cl_icd_dispatch::clCreateProgramWithIL) createProgramWithIlKhr = nullptr;

template <bool IsExtension>
cl_program createWithIl(cl_context context, const void* code, size_t length, cl_int* status) {
  const auto captureInput = [&] {
    return saveProgramInput(ProgramInputKind::Spirv, "program.spv",
                            {static_cast<const char*>(code), code != nullptr ? length : 0}, context);
  };
  return captureProgramCreation("clCreateProgramWithIL", status, captureInput, [&](cl_int* driverStatus) {
    return (IsExtension ? createProgramWithIlKhr : getNextDispatch().clCreateProgramWithIL)(context, code, length,
                                                                                            driverStatus);
  });
}

void* getExtensionFunction(cl_platform_id platform, const char* name) {
  void* found = getNextDispatch().clGetExtensionFunctionAddressForPlatform(platform, name);
  if (found == nullptr || std::string_view(name) != "clCreateProgramWithILKHR") return found;
  runWithStateLock([&] {
    createProgramWithIlKhr = createProgramWithIlKhr != nullptr
                                 ? createProgramWithIlKhr
                                 : reinterpret_cast<decltype(createProgramWithIlKhr)>(found);
  });
  // Only the first driver's function is intercepted.
  return reinterpret_cast<void*>(createProgramWithIlKhr) == found ? reinterpret_cast<void*>(createWithIl<true>) : found;
}

cl_int setSpecializationConstant(cl_program handle, cl_uint constantId, size_t size, const void* value) {
  const cl_int status = getNextDispatch().clSetProgramSpecializationConstant(handle, constantId, size, value);
  runWithStateLock([&] {
    const auto* bytes = static_cast<const uint8_t*>(value);
    if (TrackedProgram* program = findTrackedProgram(handle); program != nullptr && status == CL_SUCCESS)
      program->specializationConstants[constantId].assign(bytes, bytes + size);
  });
  return status;
}

cl_program createWithBinary(cl_context context, cl_uint count, const cl_device_id* devices, const size_t* lengths,
                            const unsigned char** binaries, cl_int* binaryStatuses, cl_int* status) {
  const bool hasBinary = count > 0 && lengths != nullptr && binaries != nullptr && binaries[0] != nullptr;
  const auto captureInput = [&] {
    return saveProgramInput(ProgramInputKind::Binary, "program.bin",
                            hasBinary ? std::string_view(reinterpret_cast<const char*>(binaries[0]), lengths[0]) : "",
                            context);
  };
  return captureProgramCreation("clCreateProgramWithBinary", status, captureInput, [&](cl_int* driverStatus) {
    return getNextDispatch().clCreateProgramWithBinary(context, count, devices, lengths, binaries, binaryStatuses,
                                                       driverStatus);
  });
}

/// Records the `devices` and `options` of a build of `handle`, in a new directory if it was built before. Returns null
/// if the program is not tracked.
TrackedProgram* prepareBuild(cl_program handle, const cl_device_id* devices, const char* options) {
  TrackedProgram* program = findTrackedProgram(handle);
  if (program == nullptr) return nullptr;
  const CapturedProgram::Unit unit{program->captured.units.front().file, options != nullptr ? options : "",
                                   fs::current_path()};
  if (program->wasBuilt) {
    TrackedProgram rebuiltProgram =
        createTrackedProgram({.inputKind = program->captured.inputKind, .device = program->captured.device});
    fs::copy_file(program->directory / unit.file, rebuiltProgram.directory / unit.file);
    rebuiltProgram.specializationConstants = program->specializationConstants;
    *program = std::move(rebuiltProgram);
  }
  program->wasBuilt = true;
  program->captured.units = {unit};
  program->captured.specializationConstants = program->specializationConstants;
  if (devices != nullptr) program->captured.device = queryDeviceFullName(nullptr, devices);
  return program;
}

void saveIncludes(const TrackedProgram& program) {
  if (program.captured.inputKind != ProgramInputKind::Source) return;
  const fs::path& programDirectory = program.directory;
  const CapturedProgram::Unit& unit = program.captured.units.front();
  std::vector<std::string> texts{readFile(programDirectory / unit.file)};
  if (!unit.headerDirectory.empty())
    for (const auto& entry : fs::recursive_directory_iterator(programDirectory / unit.headerDirectory))
      texts.push_back(readFileOrEmpty(entry));
  for (const auto& [path, text] : findIncludedFiles(texts, splitOptions(unit.options), unit.workingDirectory)) {
    saveIncludedFile(programDirectory, path, text);
    texts.push_back(text);
  }
  if (std::ranges::any_of(texts, containsComputedInclude)) startSavingOpenedFiles(programDirectory, unit);
}

std::optional<std::string> findOverrideOptions(cl_program handle, cl_uint count, const cl_device_id* devices,
                                               const char* options, std::optional<EmbeddedHeaders> headers = {}) {
  std::optional<std::string> overrideOptions;
  runWithStateLock([&] {
    overrideOptions = selectOverrideOptions(handle, {devices, devices != nullptr ? count : 0}, options, headers);
  });
  return overrideOptions;
}

std::vector<cl_device_id> copyDevices(cl_uint count, const cl_device_id* devices) {
  return {devices, devices + (devices != nullptr ? count : 0)};
}

cl_int buildProgram(cl_program handle, cl_uint count, const cl_device_id* devices, const char* options,
                    BuildCallback callback, void* data) {
  runWithStateLock([&] {
    if (const TrackedProgram* program = prepareBuild(handle, count > 0 ? devices : nullptr, options))
      saveIncludes(*program);
  });
  const auto overrideOptions = findOverrideOptions(handle, count, devices, options);
  const auto invokeDriverBuild = [&](BuildCallback driverCallback, void* driverCallbackData, cl_int& status) {
    status =
        getNextDispatch().clBuildProgram(handle, count, devices, overrideOptions ? overrideOptions->c_str() : options,
                                         driverCallback, driverCallbackData);
    return handle;
  };
  return runBuild(handle, {"clBuildProgram", CL_BUILD_PROGRAM_FAILURE, copyDevices(count, devices), callback, data},
                  invokeDriverBuild);
}

cl_int compileProgram(cl_program handle, cl_uint count, const cl_device_id* devices, const char* options,
                      cl_uint headerCount, const cl_program* headers, const char** names, BuildCallback callback,
                      void* data) {
  runWithStateLock([&] {
    TrackedProgram* program = prepareBuild(handle, count > 0 ? devices : nullptr, options);
    if (program == nullptr) return;
    program->captured.linkOptions = "";
    for (cl_uint index = 0; headers != nullptr && names != nullptr && index < headerCount; ++index) {
      const TrackedProgram* header = findTrackedProgram(headers[index]);
      if (header == nullptr || names[index] == nullptr) continue;
      const fs::path relativePath = (fs::path("/") / names[index]).lexically_normal().relative_path();
      writeFile(program->directory / "headers" / relativePath,
                readFile(header->directory / header->captured.units.front().file));
      program->captured.units.front().headerDirectory = "headers";
    }
    saveIncludes(*program);
  });
  const auto overrideOptions = findOverrideOptions(
      handle, count, devices, options, EmbeddedHeaders{{headers, headers != nullptr ? headerCount : 0}, names});
  const auto invokeDriverBuild = [&](BuildCallback driverCallback, void* driverCallbackData, cl_int& status) {
    status =
        getNextDispatch().clCompileProgram(handle, count, devices, overrideOptions ? overrideOptions->c_str() : options,
                                           headerCount, headers, names, driverCallback, driverCallbackData);
    return handle;
  };
  return runBuild(handle, {"clCompileProgram", CL_COMPILE_PROGRAM_FAILURE, copyDevices(count, devices), callback, data},
                  invokeDriverBuild);
}

/// Copies the translation units and the headers of `input` into the directory of `linked`.
void addUnits(TrackedProgram& linked, const TrackedProgram& input) {
  constexpr auto mergeOptions = fs::copy_options::recursive | fs::copy_options::skip_existing;
  if (input.captured.inputKind != ProgramInputKind::Source) linked.captured.inputKind = input.captured.inputKind;
  linked.captured.specializationConstants.insert(input.captured.specializationConstants.begin(),
                                                 input.captured.specializationConstants.end());
  if (fs::exists(input.directory / "files"))
    fs::copy(input.directory / "files", linked.directory / "files", mergeOptions);
  for (const CapturedProgram::Unit& unit : input.captured.units) {
    const std::string prefix = fmt::format("{}-", linked.captured.units.size() + 1);
    const CapturedProgram::Unit& copy = linked.captured.units.emplace_back(
        CapturedProgram::Unit{prefix + unit.file, unit.options, unit.workingDirectory,
                              unit.headerDirectory.empty() ? "" : prefix + unit.headerDirectory});
    fs::copy_file(input.directory / unit.file, linked.directory / copy.file);
    if (!unit.headerDirectory.empty())
      fs::copy(input.directory / unit.headerDirectory, linked.directory / copy.headerDirectory, mergeOptions);
  }
}

cl_program linkProgram(cl_context context, cl_uint count, const cl_device_id* devices, const char* options,
                       cl_uint inputCount, const cl_program* inputs, BuildCallback callback, void* data,
                       cl_int* status) {
  const auto captureInput = [&]() -> std::optional<TrackedProgram> {
    if (inputs == nullptr || inputCount == 0 || !std::all_of(inputs, inputs + inputCount, findTrackedProgram))
      return std::nullopt;
    TrackedProgram linked =
        createTrackedProgram({.linkOptions = options != nullptr ? options : "",
                              .device = queryDeviceFullName(context, count > 0 ? devices : nullptr)});
    linked.wasBuilt = true;
    for (cl_uint index = 0; index < inputCount; ++index) addUnits(linked, *findTrackedProgram(inputs[index]));
    return linked;
  };
  std::optional<TrackedProgram> linkedProgram;
  runWithStateLock([&] { linkedProgram = captureInput(); });
  const auto invokeDriverBuild = [&](BuildCallback driverCallback, void* driverCallbackData, cl_int& driverStatus) {
    return getNextDispatch().clLinkProgram(context, count, devices, options, inputCount, inputs, driverCallback,
                                           driverCallbackData, &driverStatus);
  };
  return runLink(std::move(linkedProgram),
                 {"clLinkProgram", CL_LINK_PROGRAM_FAILURE, copyDevices(count, devices), callback, data},
                 invokeDriverBuild, status);
}

/// The clGetProgramBuildInfo hook. An application that polls for the result may exit before the build callback runs.
cl_int getBuildInfo(cl_program handle, cl_device_id device, cl_program_build_info name, size_t capacity, void* value,
                    size_t* size) {
  const cl_int status = getNextDispatch().clGetProgramBuildInfo(handle, device, name, capacity, value, size);
  pollBuild(handle);
  return status;
}

/// The clGetProgramInfo hook. Some drivers defer code generation until the application queries the binary.
cl_int getProgramInfo(cl_program handle, cl_program_info parameterName, size_t capacity, void* value, size_t* size) {
  const bool mayGenerateCode = parameterName == CL_PROGRAM_BINARY_SIZES || parameterName == CL_PROGRAM_BINARIES;
  if (mayGenerateCode) recordLateCompilation(handle, "clGetProgramInfo", std::nullopt);
  const cl_int status = getNextDispatch().clGetProgramInfo(handle, parameterName, capacity, value, size);
  if (mayGenerateCode) recordLateCompilation(handle, "clGetProgramInfo", status);
  return status;
}

} // namespace

std::string queryDeviceFullName(cl_context context, const cl_device_id* device) {
  std::array<cl_device_id, 64> devices{};
  if (device != nullptr)
    devices[0] = *device;
  else if (getNextDispatch().clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices,
                                              static_cast<void*>(devices.data()), nullptr) != CL_SUCCESS)
    return "";
  cl_platform_id platform = nullptr;
  getNextDispatch().clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                                    static_cast<void*>(&platform), nullptr);
  DeviceInfo info;
  info.platform = queryString(getNextDispatch().clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  info.name = queryString(getNextDispatch().clGetDeviceInfo, devices[0], CL_DEVICE_NAME);
  return info.getFullName();
}

const cl_icd_dispatch& getHooks() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch hookTable{};
    const char* directory = std::getenv(captureDirectoryVariable);
    if (directory == nullptr && std::getenv(sourceOverridesVariable) == nullptr) return hookTable;
    hookTable.clCreateProgramWithSource = createWithSource;
    hookTable.clCreateProgramWithIL = createWithIl<false>;
    hookTable.clCreateProgramWithBinary = createWithBinary;
    hookTable.clBuildProgram = buildProgram;
    hookTable.clCompileProgram = compileProgram;
    hookTable.clLinkProgram = linkProgram;
    if (directory == nullptr) return hookTable;
    hookTable.clGetProgramInfo = getProgramInfo;
    hookTable.clGetProgramBuildInfo = getBuildInfo;
    hookTable.clSetProgramSpecializationConstant = setSpecializationConstant;
    hookTable.clGetExtensionFunctionAddressForPlatform = getExtensionFunction;
    addLaunchHooks(hookTable);
    runWithStateLock([&] {
      getLayerState().captureDirectory = directory;
      writeFile(getLayerState().captureDirectory / captureMarkerFile, captureMarkerText);
    });
    return hookTable;
  }();
  return table;
}

std::mutex& getStateMutex() { return getLayerState().mutex; }

TrackedProgram* findTrackedProgram(cl_program handle) {
  const auto found = getLayerState().programs.find(handle);
  return found != getLayerState().programs.end() ? &found->second : nullptr;
}

void TrackedProgram::recordCall(const std::string& call, std::optional<int> status) {
  if (call == captured.lastCall && status == captured.lastCallStatus) return;
  captured.lastCall = call;
  captured.lastCallStatus = status;
  captured.saveToDirectory(directory);
}

void registerProgram(cl_program handle, std::optional<TrackedProgram> program) {
  setOriginalSource(handle, std::nullopt);
  getLayerState().programs.erase(handle);
  if (program && handle != nullptr) getLayerState().programs[handle] = std::move(*program);
}

} // namespace clreduce::layer
