#pragma once
// The parsed command line.

#include "reducer/input/reduction_options.h"

#include <optional>
#include <set>

namespace clreduce {

/// All command-line settings, including those that do not affect the result.
struct Settings : ReductionOptions {
  enum class Action : uint8_t { Reduce, Check, Devices, Passes, Capture, Batch, Recheck, Fix, Exec };
  Action action = Action::Reduce;
  fs::path input, output;
  std::set<fs::path> otherInputs; ///< The paths of the other inputs on the same command line.
  std::string device;
  /// The --oracle shell command. It is never saved, so an untrusted output directory cannot make clreduce run a shell
  /// command.
  std::string oracleCommand;
  /// True if --device was given, which permits running kernels on a GPU.
  bool hasExplicitDevice = false;
  bool hasExplicitStage = false, sandboxesScript = false;

  /// Overrides for the input's launch.
  struct Run {
    fs::path launchFile;
    std::string kernel;
    std::optional<Range> global, local;
    std::vector<std::string> arguments; ///< The values of --arg, each in the form NAME=DATA.
  } run;

  std::optional<double> budget;
  std::optional<unsigned> jobs;
  bool force = false, verbose = false, quiet = false, writesReport = true;

  struct Capture {
    std::vector<std::string> program;
    uint64_t launchBytes = 0;
  } capture;

  struct Batch {
    std::vector<fs::path> inputs;
    std::vector<std::string> devices;
    std::optional<std::string> slurm;
    unsigned taskCount = 16; ///< The number of tasks in a Slurm job array.
    std::string taskStep;    ///< The batch step to run. Set only in a task of a job array.
    /// The command-line arguments that are forwarded to the tasks of a job array.
    std::vector<std::string> commandLine;
    fs::path junit;
  } batch;

  /// Returns a target that runs `program` on the oracle's machine, with these environment and sandbox settings.
  Target createTarget(decltype(Target::program) program = {}) const {
    return {std::move(program), driverEnvironment, usesSandbox, oracleCommand};
  }
};

} // namespace clreduce
