// The part of the capture library that implements `clreduce exec`. An application passes a program's source before its
// build options, so the program receives every override of that source in an #if chain, and a macro selects one at
// build time.
#include "common/digest.h"
#include "oracle/capture/layer.h"
#include "oracle/source_override.h"

#include <fstream>
#include <set>

namespace clreduce::layer {
namespace {

/// The loaded source overrides. This state is never destroyed, since applications call OpenCL from destructors.
struct OverrideState {
  fs::path directory = std::getenv(sourceOverridesVariable);
  std::vector<SourceOverride> overrides = SourceOverride::load(directory);
  std::map<cl_program, std::string> originalSources;
  std::set<std::string> printedMessages;
};

OverrideState& getOverrideState() {
  static OverrideState& instance = *new OverrideState;
  return instance;
}

ptrdiff_t getOverrideIndex(const SourceOverride& sourceOverride) {
  return &sourceOverride - getOverrideState().overrides.data();
}

std::string getSelectorMacro(const SourceOverride& sourceOverride) {
  return fmt::format("CLREDUCE_WORKAROUND_{}", getOverrideIndex(sourceOverride));
}

std::string getProgramSource(cl_program program) {
  // If a header is identical to a source that has overrides, the driver's copy contains the #if chain, so use the
  // original.
  if (const auto original = getOverrideState().originalSources.find(program);
      original != getOverrideState().originalSources.end())
    return original->second;
  size_t size = 0;
  getNextDispatch().clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string text(size, '\0');
  getNextDispatch().clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, text.data(), nullptr);
  return truncateAtNul(text);
}

/// Returns a description of how `devices` differ from the device of `sourceOverride`, or an empty string if they match.
std::string findDeviceMismatch(const SourceOverride& sourceOverride, std::span<const cl_device_id> devices) {
  for (const cl_device_id& device : devices) {
    if (const std::string name = queryDeviceFullName(nullptr, &device); name != sourceOverride.device)
      return fmt::format("the device '{}', not '{}'", sourceOverride.device, name);
    if (const std::string version = queryString(getNextDispatch().clGetDeviceInfo, device, CL_DRIVER_VERSION);
        version != sourceOverride.driverVersion)
      return fmt::format("driver version {}, not {}", sourceOverride.driverVersion, version);
  }
  return devices.empty() ? fmt::format("the device '{}'", sourceOverride.device) : "";
}

} // namespace

std::string addSourceOverrides(const std::string& source) {
  std::string text;
  if (std::getenv(sourceOverridesVariable) == nullptr) return text;
  for (const std::string digest = computeDigest(source);
       const SourceOverride& sourceOverride : getOverrideState().overrides) {
    if (sourceOverride.sourceDigest != digest) continue;
    if (const char* logPath = std::getenv(sourceOverrideLogVariable))
      std::ofstream(logPath, std::ios::app) << getOverrideIndex(sourceOverride) << '\n';
    text += fmt::format(
        "#{} defined({})\n#line 1\n{}\n\n", text.empty() ? "if" : "elif", getSelectorMacro(sourceOverride),
        stripByteOrderMark(readFile(getOverrideState().directory / fs::path(sourceOverride.file).relative_path())));
  }
  return text.empty() ? text : fmt::format("{}#else\n#line 1\n{}\n\n#endif\n", text, stripByteOrderMark(source));
}

void setOriginalSource(cl_program handle, std::optional<std::string> source) {
  if (std::getenv(sourceOverridesVariable) == nullptr) return;
  getOverrideState().originalSources.erase(handle);
  if (source) getOverrideState().originalSources[handle] = std::move(*source);
}

std::optional<std::string> selectOverrideOptions(cl_program handle, std::span<const cl_device_id> devices,
                                                 const char* originalOptions,
                                                 const std::optional<EmbeddedHeaders>& headers) {
  if (std::getenv(sourceOverridesVariable) == nullptr || !getOverrideState().originalSources.contains(handle))
    return std::nullopt;
  std::array<cl_device_id, 64> programDevices{};
  size_t bytes = 0;
  if (devices.empty() &&
      getNextDispatch().clGetProgramInfo(handle, CL_PROGRAM_DEVICES, sizeof programDevices,
                                         static_cast<void*>(programDevices.data()), &bytes) == CL_SUCCESS)
    devices = std::span(programDevices).first(bytes / sizeof(cl_device_id));
  BuildRequest build{getOverrideState().originalSources[handle], originalOptions != nullptr ? originalOptions : "",
                     fs::current_path(), getDriverVariables()};
  if (headers) build.embeddedHeaders.emplace();
  // If two headers have the same name, the OpenCL specification selects the first.
  for (size_t index = 0; headers && index < headers->programs.size(); ++index)
    if (headers->names != nullptr && headers->names[index] != nullptr)
      build.embeddedHeaders->emplace(headers->names[index], getProgramSource(headers->programs[index]));
  std::string message;
  for (const std::string digest = computeDigest(build.source);
       const SourceOverride& sourceOverride : getOverrideState().overrides) {
    if (sourceOverride.sourceDigest != digest) continue;
    std::string mismatch = findDeviceMismatch(sourceOverride, devices);
    if (mismatch.empty()) mismatch = sourceOverride.findMismatch(build);
    if (mismatch.empty()) return sourceOverride.adjustOptions(build.options) + " -D" + getSelectorMacro(sourceOverride);
    message = fmt::format(
        "clreduce exec: the workaround {} is not applied to a build of its source: it was generated for {}. "
        "If that build fails, run clreduce fix again\n",
        sourceOverride.file, mismatch);
  }
  if (getOverrideState().printedMessages.insert(message).second) fmt::print(stderr, "{}", message);
  return std::nullopt;
}

} // namespace clreduce::layer
