#pragma once
// The table of vendor-specific driver properties, and the environment variables that affect drivers.

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace clreduce {

using Environment = std::map<std::string, std::string>;

/// The properties of one vendor's driver and offline compiler. Lists are space-separated.
struct Vendor {
  std::string_view alias{};         ///< The short name that `--device` accepts.
  std::string_view libraryPrefix{}; ///< The file name prefix of the ICD library.
  /// The file name prefix of the DLL. If empty, it is `libraryPrefix` without `lib`.
  std::string_view windowsLibraryPrefix{};
  /// CL_PLATFORM_NAME, which identifies the vendor if only a loader's library is known.
  std::string_view platformName{};
  std::string_view noDeviceHint{}; ///< The advice to print if the driver lists no device.
  /// The environment variables that affect code generation or the device list. `NAME_*` matches a prefix.
  std::string_view driverVariables{};
  /// The environment variables that only select the visible devices.
  std::string_view deviceSelectorVariables{};
  /// NAME=VALUE settings that disable the compiler's cache. The value `@` stands for the scratch directory.
  std::string_view cacheDisablingSettings{};
  /// NAME=VALUE settings that make the driver dump its IR to the working directory or the log.
  std::string_view dumpSettings{};
  /// A regular expression for the log lines that the driver prints for every failure.
  std::string_view bannerPattern{};
  /// Paths of the library relative to a directory on the PATH, for a driver that installs no .icd file.
  std::string_view unregisteredLibraryPaths{};
  /// True if the driver converts its crashes into build errors, which it does only if no other signal handler is
  /// installed.
  bool catchesOwnCrashes = false;
  /// True if a fork can launch kernels on a CPU device, provided that the threads that the driver creates while loading
  /// are deferred until after the fork.
  bool canLaunchInFork = false;

  /// The vendor's offline compiler, if its command line or exit statuses need special handling.
  struct OfflineCompiler {
    std::string_view program{};
    /// The exit statuses for a compile error and for a usage error.
    int compileErrorStatus = 1, usageErrorStatus = -1;
    std::string_view quietFlag{};   ///< The flag that suppresses the build log.
    std::string_view optionsFlag{}; ///< The flag whose single value contains all build options.
  } offlineCompiler{};
};

/// Returns all entries of the vendor table.
std::span<const Vendor> getVendors();
/// Returns the vendor of the ICD library at the path `library`, or an empty Vendor if it is unknown.
const Vendor& findVendorByLibrary(const std::string& library);
/// Returns the vendor of the platform named `platform`, or an empty Vendor if it is unknown.
const Vendor& findVendorByPlatform(const std::string& platform);
/// Returns the vendor whose offline compiler `command` invokes, or an empty Vendor if there is none.
const Vendor& findVendorByCommand(const std::string& command);

/// Returns true if the environment variable `name` is known to affect a driver. The ICD loader's variables are
/// excluded.
bool isDriverVariable(std::string_view name);
/// Returns true if the environment variable `name` only selects the visible devices.
bool isDeviceSelectorVariable(std::string_view name);
/// Returns the variables of this process's environment that satisfy `isDriverVariable`.
Environment getDriverVariables();
/// Returns the variables that disable compiler caches and redirect temporary files to `directory`.
Environment getCacheDisablingVariables(const std::string& directory);

} // namespace clreduce
