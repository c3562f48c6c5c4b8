#pragma once
// Command-line parsing, and the subcommands that are implemented in this directory.

#include "common/error.h"
#include "reducer/input/settings.h"

namespace clreduce {

/// Returns the settings in `argv`, or std::nullopt after printing the output of --help or --version. Throws a usage
/// error if the arguments are invalid.
std::optional<Settings> parseCommandLine(int argc, const char* const* argv);

/// Runs `clreduce check`: tests the input of `settings` and prints the result. Returns `ExitCode::Success` if the input
/// fails as specified, and throws otherwise.
ExitCode runCheckCommand(Settings settings);
/// Runs `clreduce capture`: runs the application in `settings`, saves its OpenCL programs, and prints how to reduce
/// them. Returns `ExitCode::Success`, or throws if no program was captured.
ExitCode runCaptureCommand(const Settings& settings);
/// Runs `clreduce recheck`: tests the results in `settings.input` again and writes a JUnit report. Returns exit code 1
/// if any still fails, otherwise 3 if any could not be checked, and otherwise 0.
ExitCode runRecheckCommand(const Settings& settings);

} // namespace clreduce
