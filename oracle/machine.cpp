// The Linux implementation of machine.h. The Windows implementation is in server/windows/machine.cpp.
#include "oracle/machine.h"

#include "common/files.h"
#include "common/shell_words.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>
#include <pwd.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace clreduce {
namespace {

/// Returns the value of the environment variable `name`, or `defaultValue` if it is unset or empty.
std::string getEnvironmentOrDefault(const char* name, const std::string& defaultValue = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : defaultValue;
}

std::string readIcdFile(const fs::path& icdFile) { return boost::trim_copy(readFileOrEmpty(icdFile)); }

/// Returns the library of a `vendor` that installs no .icd file, by searching relative to each directory on the PATH.
std::optional<std::string> findUnregisteredLibrary(const Vendor& vendor) {
  for (const std::string& directory : splitString(getEnvironmentOrDefault("PATH") + ":/usr/bin", ":"))
    for (const std::string& library : splitString(vendor.unregisteredLibraryPaths, " "))
      if (std::error_code ignoredError; fs::exists(fs::path(directory) / library, ignoredError))
        return fs::canonical(fs::path(directory) / library);
  return std::nullopt;
}

/// Returns the ICD libraries that ocl-icd or the Khronos loader would find. Adds `unregisteredLibraries`, unless
/// OCL_ICD_VENDORS overrides the default directory.
std::vector<std::string> findInstalledDrivers(const Environment& unregisteredLibraries) {
  std::vector<std::string> libraries = splitString(getEnvironmentOrDefault("OCL_ICD_FILENAMES"), ":");
  const fs::path defaultVendorPath = getEnvironmentOrDefault("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  const fs::path vendorPath = getEnvironmentOrDefault("OCL_ICD_VENDORS", defaultVendorPath);
  if (fs::is_directory(vendorPath)) {
    const std::set<fs::path> files(fs::directory_iterator(vendorPath), {});
    for (const fs::path& file : files)
      if (file.extension() == ".icd") libraries.push_back(readIcdFile(file));
  } else if (vendorPath.extension() == ".icd") {
    libraries.push_back(
        readIcdFile(fs::exists(defaultVendorPath / vendorPath) ? defaultVendorPath / vendorPath : vendorPath));
  } else if (vendorPath != defaultVendorPath) {
    libraries.push_back(vendorPath);
  }
  for (const auto& [alias, library] : unregisteredLibraries)
    if (vendorPath == defaultVendorPath) libraries.push_back(library);
  // A system without an ICD loader has no .icd files, and the vendor's library provides the OpenCL API directly.
  for (const char* library : {"/vendor/lib64/libOpenCL.so", "/vendor/lib64/egl/libGLES_mali.so",
                              "/usr/lib/libOpenCL.so", "/usr/lib/aarch64-linux-gnu/libmali.so"})
    if (std::error_code ignoredError;
        !fs::exists(defaultVendorPath) && vendorPath == defaultVendorPath && fs::exists(library, ignoredError))
      libraries.emplace_back(library);
  std::vector<std::string> drivers;
  for (const fs::path library : libraries)
    if (const std::string driver = library.has_parent_path() ? fs::absolute(library) : library;
        !driver.empty() && std::ranges::count(drivers, driver) == 0)
      drivers.push_back(driver);
  return drivers;
}

/// Returns the available memory in bytes, or the lowest memory limit of this process's cgroups if that is less.
uint64_t getAvailableMemoryBytes() {
  uint64_t bytes = readNumberAfterLabel("/proc/meminfo", "MemAvailable:").value_or(4 << 20) * 1024;
  // In a container or a batch job, a cgroup at any level of the hierarchy may set a lower limit.
  for (const std::string& line : splitString(readFileOrEmpty("/proc/self/cgroup"), "\n")) {
    const bool isCgroupV2 = line.starts_with("0::");
    if (!isCgroupV2 && !line.contains(":memory:")) continue;
    for (fs::path group = fs::path(line.substr(line.find('/') + 1)) / "leaf"; !group.empty();) {
      group = group.parent_path();
      const fs::path limitFile = isCgroupV2 ? "/sys/fs/cgroup" / group / "memory.max"
                                            : "/sys/fs/cgroup/memory" / group / "memory.limit_in_bytes";
      bytes = std::min(bytes, readNumberAfterLabel(limitFile).value_or(bytes));
    }
  }
  return bytes;
}

unsigned getAvailableCoreCount() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::string describeOperatingSystem(const utsname& system) {
  std::string distribution;
  for (const std::string& line : splitString(readFileOrEmpty("/etc/os-release"), "\n"))
    if (line.starts_with("PRETTY_NAME=")) distribution = unquoteWord(line.substr(line.find('=') + 1)) + ", ";
  return fmt::format("{}{} {} {}", distribution, system.sysname, system.release, system.machine);
}

} // namespace

Machine Machine::detectLocal() {
  utsname system{};
  uname(&system);
  const passwd* user = getpwuid(getuid());
  Machine machine{.coreCount = getAvailableCoreCount(),
                  .availableBytes = getAvailableMemoryBytes(),
                  .operatingSystem = describeOperatingSystem(system),
                  .userName = user != nullptr ? user->pw_name : "",
                  .hostName = system.nodename,
                  .driverVariables = clreduce::getDriverVariables()};
  for (const Vendor& vendor : getVendors())
    if (const auto library = findUnregisteredLibrary(vendor))
      machine.unregisteredLibraries.emplace(vendor.alias, *library);
  machine.driverLibraries = findInstalledDrivers(machine.unregisteredLibraries);
  for (const char* name : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "LD_LIBRARY_PATH"})
    if (!getEnvironmentOrDefault(name).empty()) machine.loaderVariables[name] = getEnvironmentOrDefault(name);
  return machine;
}

std::optional<std::string> resolveLibraryPath(const std::string& name) {
  const fs::path path = name;
  std::error_code ignoredError;
  const bool isPathLike = path.has_parent_path() || path.extension() == ".icd" || name.contains(".so");
  if (!isPathLike || !fs::is_regular_file(path, ignoredError)) return std::nullopt;
  return path.extension() == ".icd" ? readIcdFile(path) : fs::absolute(path).string();
}

} // namespace clreduce
