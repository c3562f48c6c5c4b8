// Implements `clreduce capture`.
#include "common/shell_words.h"
#include "reducer/cli/commands.h"
#include "reducer/input/captured.h"
#include "reducer/reduce/application.h"
#include "reducer/store/output_directory.h"

#include <boost/regex.hpp>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace clreduce {

namespace {

[[noreturn]] void throwEmptyCaptureError(OutputDirectory& output) {
  const bool wasLoaded = output.isTracked(captureMarkerFile);
  output.removeDirectory();
  if (const char* selector = std::getenv(oneApiSelectorVariable);
      selector != nullptr && !std::string_view(selector).starts_with("opencl:"))
    fmt::print(stderr, "{0} is '{1}'. A DPC++ program is captured only with {0}='opencl:*'.\n", oneApiSelectorVariable,
               selector);
  if (wasLoaded)
    throw Error(ExitCode::NotFailing,
                "nothing was captured: the program used OpenCL, but created no OpenCL program. Check "
                "that it finds a device and builds its kernels");
  throw Error(
      ExitCode::NotFailing,
      "nothing was captured: no OpenCL call was intercepted. Either the program made none, or it runs with a cleared "
      "environment (sudo, a container). In that case, run clreduce capture in that environment: sudo clreduce capture "
      "-- PROGRAM");
}

void printLaunchCommand(const CapturedProgram& record, const std::string& command) {
  if (const std::string& problem = record.launches.at(record.lastKernel).captureError; !problem.empty())
    fmt::print("  The launch of {} was not captured: {}.\n", record.lastKernel, problem);
  else
    fmt::print("  Reduce its launch of {} with:\n    {} --stage run\n", record.lastKernel, command);
}

/// Prints the state of the captured program in `directory`, and the command that reduces it. `mayHaveFailed` is true if
/// the application exited abnormally.
void printCapturedProgram(const fs::path& directory, bool mayHaveFailed, bool savesLaunches) {
  const CapturedProgram record = CapturedProgram::load(directory);
  const std::string command = "clreduce " + quoteForShell(directory.string());
  const bool hasLaunch = record.launches.contains(record.lastKernel);
  const bool hasUnfinishedLaunch = hasLaunch && record.launches.at(record.lastKernel).isUnfinished;
  std::string state = fmt::format("was used last, in {}", record.lastCall);
  if (hasFailed(record))
    state = record.lastCallStatus ? fmt::format("was rejected: {} returned {}", record.lastCall, *record.lastCallStatus)
                                  : fmt::format("failed: {} never returned", record.lastCall);
  else if (hasUnfinishedLaunch)
    state = fmt::format("{} {}", mayHaveFailed ? "was running" : "launched", record.lastKernel);
  fmt::print("{} {}, on {}.\n", directory.filename().string(), state, record.device);
  if (!record.isReducible()) {
    fmt::print("  It was created from {}, and clreduce reduces only source or one SPIR-V module. It is saved as {}.\n",
               getInputKindName(record.inputKind), (directory / record.units.front().file).string());
    return;
  }
  const bool isSource = record.inputKind == ProgramInputKind::Source;
  if (hasFailed(record) || !isSource || (!hasLaunch && (savesLaunches || !record.wasLaunched)))
    fmt::print("  {}:\n    {}\n", hasFailed(record) || mayHaveFailed ? "Reduce it with" : "To reduce it", command);
  else if (!hasLaunch)
    fmt::print("  For a failure at run time, capture again with --launches. For a compile failure:\n    {}\n", command);
  if (isSource && hasLaunch && (!hasFailed(record) || hasUnfinishedLaunch)) printLaunchCommand(record, command);
}

} // namespace

ExitCode runCaptureCommand(const Settings& settings) {
  const std::vector<std::string>& program = settings.capture.program;
  const fs::path directory =
      settings.output.empty() ? fs::path(fs::path(program.front()).filename().string() + ".capture") : settings.output;
  OutputDirectory output(directory, OutputDirectory::Purpose::Capture, {program.begin(), program.end()});
  const int status = captureApplication(output, settings, {});
  const std::vector<fs::path> programDirectories = listCapturedPrograms(directory);
  if (WIFSIGNALED(status))
    fmt::print("\n{} was terminated by a signal: {}.\n", program.front(), strsignal(WTERMSIG(status)));
  else
    fmt::print("\n{} exited with status {}.\n", program.front(), WEXITSTATUS(status));
  std::fflush(stdout);
  if (programDirectories.empty()) throwEmptyCaptureError(output);
  fmt::print("Saved {} program{} in {}.\n", programDirectories.size(), programDirectories.size() == 1 ? "" : "s",
             directory.string());
  std::vector<fs::path> suspects = findSuspectPrograms(directory);
  // A kernel may crash the process while another program is being built.
  if (const auto launched = findUnfinishedLaunch(directory);
      status != 0 && launched && !std::ranges::contains(suspects, *launched))
    suspects.push_back(*launched);
  for (const fs::path& record : programDirectories)
    if (const CapturedProgram saved = CapturedProgram::load(record);
        !saved.isReducible() && std::ranges::count(suspects, record) == 0)
      fmt::print("{} was created from {}, and cannot be reduced: clreduce reduces only source or one SPIR-V module.\n",
                 record.filename().string(), getInputKindName(saved.inputKind));
  for (const fs::path& suspect : suspects) printCapturedProgram(suspect, status != 0, settings.capture.launchBytes > 0);
  return ExitCode::Success;
}

} // namespace clreduce
