// Generates standalone reproducers: a C host program for an OpenCL driver, or a shell script for an offline compiler.
#pragma once

#include "oracle/drivers.h"
#include "oracle/job.h"

namespace clreduce {

/// A file that reproduces the failure without clreduce.
struct Reproducer {
  enum class Kind : uint8_t { HostProgram, ShellScript };

  Kind kind;
  SourceFile file;

  // The following members are set only for a shell script.
  std::string command{}; ///< The command line that runs the compiler.
  /// The variables that replace private paths, with their values on this machine.
  Environment pathVariables{};
  /// The file names of the user's executables that appear in the script.
  std::vector<std::string> toolNames{};
};

/// The exit statuses of a host program that is compiled with `-DDETAILED_STATUS`, and of the command that builds it.
/// They differ from the statuses with which drivers are known to exit.
enum class HostProgramStatus : uint8_t {
  WrongResult = 94,
  ReportedError = 95, ///< An API call returned the error code of the failure.
  OtherError = 96,
  NoCCompiler = 97,
  BuildFailed = 98,
};

/// Returns a C program that runs `job` on `device` up to the stage of `failure`. The program prints a call trace: the
/// line `repro: NAME` before each API call in `stageApiCalls`, and `repro: done` at the end.
Reproducer generateHostProgram(const Job& job, const DeviceInfo& device, const ExecutionResult& failure);

/// Returns a shell script that writes the files of `job` to a temporary directory and compiles them with `command`.
Reproducer generateShellReproducer(const Job& job, const std::string& command);

} // namespace clreduce
