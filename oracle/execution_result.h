#pragma once
// The result of one compilation or kernel launch: its outcome kind, stage, stack trace and outputs.

#include "common/files.h"

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clreduce {

/// How a compilation or launch ended. The last three kinds are neither a pass nor a failure. `InfrastructureError`
/// means that the oracle itself failed, `InvalidTest` that the kernel has undefined behaviour, and `Inconclusive` that
/// no check or comparison was possible. Saved state contains the ordinals, so do not reorder the enumerators.
enum class OutcomeKind : uint8_t {
  Pass,
  Segv,
  Abort,
  Crash,
  Exit,
  Hang,
  Oom,
  Error,
  WrongResult,
  Interesting,
  InfrastructureError,
  InvalidTest,
  Inconclusive
};
inline constexpr std::array<std::string_view, 13> kindNames{"pass",   "segv",    "abort",       "crash", "exit",
                                                            "hang",   "oom",     "error",       "wrong", "interesting",
                                                            "broken", "unsound", "inconclusive"};

/// The stages of a job, in execution order. A program is either compiled and linked, or built. Saved state depends on
/// the ordinals.
enum class Stage : uint8_t { Compile, Link, Build, Binary, Kernels, Reload, Run };
inline constexpr std::array<std::string_view, 7> stageNames{"compile", "link",   "build", "binary",
                                                            "kernels", "reload", "run"};
/// The OpenCL API call of each stage, for messages.
inline constexpr std::array<std::string_view, 7> stageApiCalls{
    "clCompileProgram",         "clLinkProgram",
    "clBuildProgram",           "clGetProgramInfo(CL_PROGRAM_BINARIES)",
    "clCreateKernelsInProgram", "clBuildProgram on the program's own binary",
    "clEnqueueNDRangeKernel"};

/// Returns the user-visible name of `kind`.
inline std::string_view getKindName(OutcomeKind kind) { return kindNames.at(static_cast<size_t>(kind)); }
/// Returns the user-visible name of `stage`.
inline std::string_view getStageName(Stage stage) { return stageNames.at(static_cast<size_t>(stage)); }
/// Returns true if `kind` means that a signal terminated the process.
inline bool isFatalSignal(OutcomeKind kind) {
  return kind == OutcomeKind::Segv || kind == OutcomeKind::Abort || kind == OutcomeKind::Crash;
}

struct StackFrame {
  std::string location; ///< The frame address, in the form `library+0xoffset`.
  std::string symbol;   ///< The function name. Empty unless the library exports the symbol.

  template <class Archive> void serialize(Archive& archive) { archive(location, symbol); }
};

/// A call stack, with the innermost frame first.
using StackTrace = std::vector<StackFrame>;

struct DeviceInfo {
  /// The platform index and the device index within the driver.
  unsigned platformIndex = 0, deviceIndex = 0;
  std::string platform, platformVersion;
  std::string name; ///< The device name. Empty for a platform without devices.
  std::string type; ///< The device type: gpu, cpu, accelerator or simulator.
  std::string driverVersion, languageVersion, extensions;
  std::string loader{};
  std::string library{}; ///< The canonical path of the driver library.
  /// The build IDs of the loaded libraries, by file name. They identify a rebuilt driver whose version is unchanged.
  std::map<std::string, std::string> buildIds{};

  bool supportsSpirv = false;

  /// Returns "PLATFORM: DEVICE", which identifies the device model.
  std::string getFullName() const { return platform + ": " + name; }
  bool isGpu() const { return type == "gpu"; }

  template <class Archive> void serialize(Archive& archive) {
    archive(platformIndex, deviceIndex, platform, platformVersion, name, type, driverVersion, languageVersion,
            extensions, loader, library, buildIds, supportsSpirv);
  }
};

/// The output buffers and the printf output of a kernel launch.
struct LaunchOutputs {
  /// The final contents of each argument, by index. Empty for an input-only argument.
  std::vector<std::string> outputs;
  std::string printfOutput;

  template <class Archive> void serialize(Archive& archive) { archive(outputs, printfOutput); }
};

/// The details that a differential test adds to the result of a launch.
struct DifferentialTestDetails {
  enum class Mismatch : uint8_t { None, Values, PrintfOutput };

  /// The kind of mismatch. `Values` if both the values and the printf output differ.
  Mismatch mismatch = Mismatch::None;
  LaunchOutputs expectedOutputs{}; ///< The reference outputs, if the device's outputs differ from them.
  /// The allowed difference for each element of each mismatching argument, by argument index.
  std::vector<std::vector<double>> tolerances{};
  /// Describes the outputs that are excluded from comparison because OpenCL C leaves them unspecified.
  std::string excludedOutputs{};
  std::optional<double> ubCheckSeconds{}; ///< The duration of the undefined behaviour check.
  /// True if the undefined behaviour check ran only one small work-group.
  bool isPartiallyChecked = false;
};

/// The result of one job.
struct ExecutionResult {
  OutcomeKind kind = OutcomeKind::InfrastructureError;
  Stage stage = Stage::Build;
  int code = 0; ///< The signal, exit status or OpenCL error.
  std::string signature{};
  std::string output{}; ///< The compiler's output and its build log.
  StackTrace stack{};
  double seconds = 0; ///< The job's duration, excluding the time spent waiting for a CPU core.
  uint64_t peakBytes = 0;
  bool isFromNewProcess = false; ///< True if the job ran in a new process.
  /// The device that ran the job, or all the driver's devices if Job::listsDevices is set.
  std::vector<DeviceInfo> devices{};
  LaunchOutputs launchOutputs{};
  std::vector<SourceFile> files{}; ///< The files that the compiler wrote, if Job::returnsFiles is set.

  /// The details of a differential test. They are not serialized.
  DifferentialTestDetails differential{};

  /// Returns true if the compiler or the device failed. An infrastructure error, an invalid test and an inconclusive
  /// result are not failures.
  bool isFailure() const { return kind != OutcomeKind::Pass && kind < OutcomeKind::InfrastructureError; }

  template <class Archive> void serialize(Archive& archive) {
    archive(kind, stage, code, signature, output, stack, seconds, peakBytes, isFromNewProcess, devices, launchOutputs,
            files);
  }
};

} // namespace clreduce
