#include "oracle/client/devices.h"

#include "common/digest.h"
#include "common/error.h"
#include "oracle/client/connection.h"
#include "oracle/client/worker_pool.h"
#include "oracle/command_line.h"

#include <boost/algorithm/string.hpp>
#include <boost/regex.hpp>
#include <unistd.h>

#include <algorithm>
#include <ranges>

namespace clreduce {
namespace {

/// Returns the driver library that the `--device` value `name` denotes, or `std::nullopt` if `name` is not a path. If
/// `remoteCommand` is set, only the syntax of `name` is checked, because the remote file system is not accessible.
std::optional<std::string> findDriverLibrary(const std::string& name, const std::string& remoteCommand) {
  static const boost::regex libraryPathPattern(R"(\.?/.*|.*\.(?:icd|dll|so[.\d]*))");
  if (remoteCommand.empty()) return resolveLibraryPath(name);
  return boost::regex_match(name, libraryPathPattern) ? std::optional(name) : std::nullopt;
}

/// Returns the vendor's advice for a `driver` that has no device, as a suffix for a diagnostic. It may be empty.
std::string formatNoDeviceHint(const std::string& driver) {
  const Vendor& vendor = findVendorByLibrary(driver);
  return vendor.noDeviceHint.empty() ? "" : fmt::format(": {}", vendor.noDeviceHint);
}

/// Returns a diagnostic if the device `listing` of `driver` shows a load error or no platform.
std::optional<std::string> describeListingFailure(const std::string& driver, const ExecutionResult& listing) {
  if (const size_t errorOffset = listing.output.find(driverLoadErrorPrefix); errorOffset != std::string::npos)
    return fmt::format("{} {}", driver, boost::trim_copy(listing.output.substr(errorOffset)));
  if (!listing.devices.empty()) return std::nullopt;
  return fmt::format("{} reports no platform{}", driver,
                     listing.isFailure() ? ": " + listing.signature : formatNoDeviceHint(driver));
}

/// Returns the alias of the vendor of `driver`. If the library name is unknown, the name of `platform` identifies it.
std::string getVendorAlias(const std::string& driver, const std::string& platform) {
  const Vendor& vendor = findVendorByLibrary(driver);
  return std::string((vendor.libraryPrefix.empty() ? findVendorByPlatform(platform) : vendor).alias);
}

bool belongsToLibrary(const Device& device, const std::string& library) {
  if (device.target.getDevice()->driver == library) return true;
  std::error_code ignoredError;
  return device.target.remoteCommand.empty() && fs::equivalent(device.info.library, library, ignoredError);
}

bool matchesNameExactly(const Device& device, const std::string& name) {
  if (name.empty()) return device.typeName == "gpu0";
  return name == device.indexPair || name == device.typeName || name == device.info.getFullName() ||
         boost::iequals(name, device.alias);
}

bool matchesNameSubstring(const Device& device, const std::string& name) {
  return name.empty() || boost::icontains(device.info.platform, name) || boost::icontains(device.info.name, name);
}

/// The size limit for hashing a file. A larger file is identified by its size and modification time. A higher limit
/// slows down every start, and a lower one invalidates cached results when a file is only copied or touched.
constexpr uintmax_t maxHashedFileBytes = 8 << 20;

/// Returns `files`, and the executables that the scripts among them reference, since a wrapper script calls the
/// compiler.
std::set<fs::path> addWrappedExecutables(const std::set<fs::path>& files) {
  std::set<fs::path> allFiles = files;
  for (const fs::path& file : files) {
    if (fs::file_size(file) > maxHashedFileBytes || !isScriptFile(file)) continue;
    for (const fs::path& referencedFile : findReferencedFiles(readFile(file)))
      if (access(referencedFile.c_str(), X_OK) == 0) allFiles.insert(referencedFile);
  }
  return allFiles;
}

std::string computeFileFingerprint(const fs::path& file) {
  if (fs::file_size(file) <= maxHashedFileBytes) return computeDigest(readFileOrEmpty(file));
  return fmt::format("{} {}", fs::file_size(file), fs::last_write_time(file).time_since_epoch().count());
}

} // namespace

DeviceList DeviceList::discoverDevices(const Target& baseTarget, const std::vector<std::string>& deviceNames) {
  constexpr double listingTimeoutSeconds = 30; // a GPU driver takes several seconds to load
  std::vector<std::string> drivers = getMachine(baseTarget.remoteCommand).driverLibraries;
  for (const std::string& name : deviceNames)
    if (const auto library = findDriverLibrary(name, baseTarget.remoteCommand)) drivers.push_back(*library);
  WorkerPool pool({});
  const Job listingJob{.limits = {.timeoutSeconds = listingTimeoutSeconds}, .listsDevices = true};
  const auto listings = mapConcurrently(drivers, drivers.size(), [&](const std::string& driver) {
    return pool.execute(baseTarget.cloneWithProgram(DeviceTarget{driver}), listingJob);
  });

  DeviceList list{.remoteCommand = baseTarget.remoteCommand};
  std::map<std::string, unsigned> deviceCountByType;
  unsigned firstPlatformIndex = 0;
  std::set<std::string> listedLibraries; // one library may be registered under several names
  for (const auto& [driver, listing] : std::views::zip(drivers, listings)) {
    if (const auto note = describeListingFailure(driver, listing)) list.notes.push_back(*note);
    if (listing.devices.empty() || !listedLibraries.insert(listing.devices.front().library).second) continue;
    for (const DeviceInfo& info : listing.devices) {
      if (info.name.empty()) {
        list.notes.push_back(fmt::format("The platform {} has no device{}", info.platform, formatNoDeviceHint(driver)));
        continue;
      }
      list.devices.push_back(
          {.target = baseTarget.cloneWithProgram(DeviceTarget{driver, info.platformIndex, info.deviceIndex}),
           .info = info,
           .indexPair = fmt::format("{}:{}", firstPlatformIndex + info.platformIndex, info.deviceIndex),
           .typeName = fmt::format("{}{}", info.type, deviceCountByType[info.type]++),
           .alias = getVendorAlias(driver, info.platform)});
    }
    firstPlatformIndex += listing.devices.back().platformIndex + 1;
  }
  if (drivers.empty())
    list.notes.emplace_back("No OpenCL driver is installed. PoCL (pocl-opencl-icd) needs only a CPU");
  return list;
}

const Device& DeviceList::findDevice(const std::string& name) const {
  const auto library = findDriverLibrary(name, remoteCommand);
  for (const Device& device : devices)
    if (library ? belongsToLibrary(device, *library) : matchesNameExactly(device, name)) return device;
  for (const Device& device : devices)
    if (matchesNameSubstring(device, name)) return device;
  if (devices.empty()) throw Error(ExitCode::OracleUnavailable, "there is no OpenCL device.\n{}", formatTable());
  throw Error(ExitCode::OracleUnavailable, "there is no device '{}'. Specify one of these names with --device:\n{}",
              name, formatTable());
}

std::string DeviceList::formatTable() const {
  std::vector<std::string> lines;
  for (const Device& device : devices)
    lines.push_back(fmt::format("{:<4} {:<11} {:<9} {} ({} {})", device.indexPair, device.typeName, device.alias,
                                device.info.name, device.info.platform, device.info.driverVersion));
  for (const std::string& note : notes) lines.push_back(note + ".");
  return joinStrings(lines, "\n");
}

std::optional<DeviceTarget> findTargetByName(const std::string& name, const std::string& remoteCommand) {
  if (const auto library = findDriverLibrary(name, remoteCommand)) return DeviceTarget{*library};
  const Machine machine = getMachine(remoteCommand);
  for (const auto& [alias, library] : machine.unregisteredLibraries)
    if (boost::iequals(name, alias)) return DeviceTarget{library};
  for (const std::string& driver : machine.driverLibraries)
    if (!name.empty() && boost::iequals(name, findVendorByLibrary(driver).alias)) return DeviceTarget{driver};
  return std::nullopt;
}

bool isDriverRegistered(const std::string& driver, const std::string& remoteCommand) {
  return findVendorByLibrary(driver).unregisteredLibraryPaths.empty() &&
         std::ranges::contains(getMachine(remoteCommand).driverLibraries, driver);
}

std::string Compiler::getDescription() const {
  if (device) return fmt::format("{} ({} {})", device->name, device->platform, device->driverVersion);
  if (target.getDevice() != nullptr) return "the driver";
  return target.isCompiler() ? "the command" : "the script";
}

std::string Compiler::computeFingerprint() const {
  std::string text = getDescription() + encode(target.variables) + (device ? encode(device->buildIds) : "");
  if (!target.remoteCommand.empty()) return computeDigest(text + getMachine(target.remoteCommand).operatingSystem);
  std::set<fs::path> referencedFiles;
  if (const auto* command = std::get_if<CommandTarget>(&target.program))
    referencedFiles = findReferencedFiles(command->command);
  if (const auto* script = std::get_if<ScriptTarget>(&target.program)) {
    referencedFiles = {script->path};
    for (const auto& [name, path] : script->auxiliaryFiles) text += computeDigest(readFileOrEmpty(path));
  }
  for (const fs::path& file : addWrappedExecutables(referencedFiles)) text += computeFileFingerprint(file);
  return computeDigest(text);
}

} // namespace clreduce
