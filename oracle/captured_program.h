#pragma once
// The on-disk format of `clreduce capture`: one directory for each build of an OpenCL program.

#include "common/files.h"
#include "common/launch.h"
#include "oracle/drivers.h"

#include <fmt/format.h>

#include <optional>

namespace clreduce {

/// The environment variables that pass the output directory and the size limit of a launch to the capture library.
inline constexpr const char* captureDirectoryVariable = "CLREDUCE_CAPTURE";
inline constexpr const char* captureLaunchesVariable = "CLREDUCE_CAPTURE_LAUNCH_BYTES";
/// The capture library creates this file when it is loaded.
inline constexpr const char* captureMarkerFile = "capture.txt";
inline constexpr std::string_view captureMarkerText =
    "OpenCL programs, saved by clreduce capture. Reduce one with: clreduce FOLDER\n";

/// The form in which the application passed a program to the driver.
enum class ProgramInputKind : uint8_t { Source, Spirv, Binary };

/// Returns "source", "SPIR-V" or "a binary" for `kind`. These names are stored in program.json.
std::string_view getInputKindName(ProgramInputKind kind);

/// One captured build of one program. Its directory contains program.json, the sources, and a copy of each included
/// file at its absolute path under files/.
struct CapturedProgram {
  static constexpr int formatVersion = 1;
  static constexpr const char* fileName = "program.json";

  /// One translation unit and its build options.
  struct Unit {
    std::string file, options;
    std::string workingDirectory; ///< The application's working directory.
    /// The subdirectory that contains the headers passed to clCompileProgram. Empty if there are none.
    std::string headerDirectory{};
  };
  struct SavedLaunch {
    Geometry geometry;
    /// Every memory object has an extent. The bytes are stored in separate files; see `getArgumentFile`.
    std::vector<Argument> arguments;
    std::string captureError{};  ///< The error that prevented saving the arguments, or an empty string.
    uint64_t sequenceNumber = 0; ///< The 1-based index of this launch among the process's launches.
    /// True if the program was launched before, which may have changed its program-scope variables.
    bool followsEarlierLaunch = false;
    bool isUnfinished = false; ///< True if the launch had not completed when the application exited.
  };
  /// A launch whose arguments the driver reads into files later, just before it runs the kernel.
  struct DeferredLaunch {
    std::string kernel;
    SavedLaunch launch;
  };

  ProgramInputKind inputKind = ProgramInputKind::Source;
  std::vector<Unit> units{};
  std::optional<std::string> linkOptions{};
  std::string device{}; ///< The device name, as `DeviceInfo::getFullName` returns it.
  Environment environment{};
  std::string lastCall{}; ///< The last API call that reached the driver.
  /// The status that `lastCall` returned. Unset until the call returns.
  std::optional<int> lastCallStatus{};
  std::string lastKernel{};
  /// The last launch of each kernel, keyed by kernel name.
  std::map<std::string, SavedLaunch> launches{};
  /// The SPIR-V specialization constants, keyed by constant ID.
  std::map<uint32_t, std::vector<uint8_t>> specializationConstants{};
  bool wasLaunched = false; ///< True if a kernel was launched, even if launches are not saved.
  /// The deferred launches, in the order of their enqueue calls.
  std::vector<DeferredLaunch> deferredLaunches{};

  /// Returns true if the program was created from OpenCL C source or from a single SPIR-V module.
  bool isReducible() const {
    return inputKind == ProgramInputKind::Source || (inputKind == ProgramInputKind::Spirv && units.size() == 1);
  }

  /// Atomically replaces program.json in `directory`.
  void saveToDirectory(const fs::path& directory) const;
  /// Returns the program that program.json in `directory` describes. Throws if that file is unreadable or malformed.
  static CapturedProgram load(const fs::path& directory);
  /// Returns the program that the JSON `text` describes. Throws a usage error if `text` is malformed or has another
  /// format version.
  static CapturedProgram parse(std::string_view text);
  /// Returns the relative path of the file that contains argument `index` of the last launch of `kernel`.
  static std::string getArgumentFile(const std::string& kernel, size_t index);

  // The following files exist only while the application runs.

  /// Returns the relative path of the file that receives argument `index` of the deferred launch `launchNumber`.
  static std::string getDeferredArgumentFile(uint64_t launchNumber, size_t index);
  /// Returns the relative path of the file that contains `startFlag` once all arguments of the deferred launch
  /// `launchNumber` have been read.
  static std::string getStartFlagFile(uint64_t launchNumber);
  static constexpr char startFlag = 1;
  /// Returns the relative path of the file that exists until the launch `launchNumber` has completed.
  static std::string getUnfinishedMarkerFile(uint64_t launchNumber);

  /// Moves the deferred launches that have started into `launches`, and renames their files in `directory`.
  void promoteDeferredLaunches(const fs::path& directory);
  /// Merges the state of the temporary launch files into program.json in `directory`, and removes those files. Call it
  /// after the application has exited.
  static void finalizeLaunches(const fs::path& directory);
};

/// Returns the path in `programDirectory` of the captured copy of the file or directory `absolutePath`.
fs::path getCapturedFilePath(const fs::path& programDirectory, const fs::path& absolutePath);
/// Writes `text` into `programDirectory` as the captured copy of the included file `path`.
void saveIncludedFile(const fs::path& programDirectory, const fs::path& path, std::string_view text);

/// Returns the program directories in `captureDirectory`, in order of creation.
std::vector<fs::path> listCapturedPrograms(const fs::path& captureDirectory);

} // namespace clreduce
