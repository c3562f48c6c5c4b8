#pragma once
// Detection of a machine's resources and installed OpenCL drivers.

#include "common/string_utils.h"
#include "oracle/drivers.h"

#include <cstdint>
#include <optional>

namespace clreduce {

/// The properties of a machine that can be determined without loading a driver.
struct Machine {
  unsigned coreCount = 1;
  uint64_t availableBytes = 0;
  std::string operatingSystem, userName, hostName;
  bool isWindows = false;
  /// The libraries that the ICD loader would find, and the unregistered libraries.
  std::vector<std::string> driverLibraries;
  /// The libraries of drivers without an .icd file, keyed by vendor alias.
  Environment unregisteredLibraries;
  Environment driverVariables, loaderVariables;

  /// Returns the properties of the machine on which this process runs.
  static Machine detectLocal();

  template <class Archive> void serialize(Archive& archive) {
    archive(coreCount, availableBytes, operatingSystem, userName, hostName, isWindows, driverLibraries,
            unregisteredLibraries, driverVariables, loaderVariables);
  }
};

/// Returns the driver library that `name` specifies, if `name` is the path of a library or an .icd file on this
/// machine. Returns std::nullopt otherwise.
std::optional<std::string> resolveLibraryPath(const std::string& name);

} // namespace clreduce
