#pragma once
// The compiler under test: an OpenCL device, a shell command or an interestingness script.

#include "oracle/drivers.h"

#include <variant>

namespace clreduce {

struct DeviceTarget {
  std::string driver; ///< The driver's ICD library. No other driver is loaded.
  unsigned platformIndex = 0, deviceIndex = 0;

  auto operator<=>(const DeviceTarget&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(driver, platformIndex, deviceIndex); }
};

/// Precedes the reason in the oracle's error message if a driver library fails to load.
inline constexpr std::string_view driverLoadErrorPrefix = "cannot be loaded: ";

struct CommandTarget {
  std::string command; ///< A shell command with the placeholders `{}` and `{options}`.

  auto operator<=>(const CommandTarget&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(command); }
};

struct ScriptTarget {
  std::string path;
  std::string fileName; ///< The file name under which the script reads the candidate.
  /// The other files that the script reads from its working directory, as a map from name to path.
  std::map<std::string, std::string> auxiliaryFiles{};

  auto operator<=>(const ScriptTarget&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(path, fileName, auxiliaryFiles); }
};

/// The program that compiles candidates, with its environment and its machine.
struct Target {
  std::variant<DeviceTarget, CommandTarget, ScriptTarget> program;
  /// All driver variables, and any additional environment variables. An empty value unsets the variable.
  Environment variables = getDriverVariables();
  bool isSandboxed = true;
  /// The `--oracle` command that connects to the remote machine. Empty for the local machine.
  std::string remoteCommand{};

  /// Returns the device, or null for a command or a script. Only a device has stages, launches kernels and can stay
  /// loaded between jobs.
  const DeviceTarget* getDevice() const { return std::get_if<DeviceTarget>(&program); }
  /// Returns true for a device or a command, which accept any source and options, and whose output and run time are the
  /// compiler's. A script is specific to one test case.
  bool isCompiler() const { return !std::holds_alternative<ScriptTarget>(program); }

  /// Returns a copy of this target that runs `otherProgram`.
  Target cloneWithProgram(decltype(program) otherProgram) const {
    return {std::move(otherProgram), variables, isSandboxed, remoteCommand};
  }

  auto operator<=>(const Target&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(program, variables, isSandboxed); }
};

} // namespace clreduce
