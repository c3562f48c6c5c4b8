// The `fix` and `exec` commands: search for a semantics-preserving workaround, save it as a patch, and apply it at run
// time.
#pragma once

#include "common/error.h"
#include "oracle/source_override.h"
#include "reducer/fix/option_changes.h"
#include "reducer/fix/patch_file.h"
#include "reducer/fix/result_directory.h"
#include "reducer/scheduler/scheduler.h"
#include "reducer/store/reduction_result.h"

namespace clreduce {

/// The workaround that `fix` has found for one input.
struct FixedInput {
  std::string directory; ///< The result directory, which contains `workarounds.json`.
  std::vector<std::string> rewrites;
  bool wasRun = false; ///< True if every changed kernel was launched and compared with the reference.
  ChangedFiles files{};
  std::string preprocessedCase{}; ///< The text of the patched test case, without a launch.
  OptionChanges optionChanges{};

  template <class Archive> void serialize(Archive& archive) {
    archive(directory, rewrites, wasRun, files, preprocessedCase, optionChanges);
  }
};

/// The workarounds already found for a program. A new workaround extends them, so that one patch contains all
/// workarounds.
struct EarlierFixes {
  ChangedFiles files{};
  /// The existing workaround for this build, if a launch still fails with that workaround.
  const FixedInput* sameBuild = nullptr;
};

/// The result of a workaround search for one input.
struct FixResult {
  ReductionResult::Status status = ReductionResult::Status::Complete;
  std::optional<FixedInput> workaround{};
  std::string summary{};
};

/// Reduces the input of `settings` with `earlierFixes` applied, searches for a workaround, and saves both in
/// `resultDirectory`. All jobs run on `scheduler`. Resumes unfinished work for the same input, even with `--force`.
/// Returns the status, the summary and the workaround, if one was found.
FixResult findWorkaround(Scheduler& scheduler, Settings settings, const ResultDirectory& resultDirectory,
                         const EarlierFixes& earlierFixes = {});

/// Runs `clreduce fix FILE` with `settings`. Prints the summary and returns the result.
FixResult fixInput(Settings settings);

/// Runs `clreduce fix -- PROGRAM` with `settings`. Returns the success exit code only if workarounds were found and the
/// program passes with them.
ExitCode fixProgram(const Settings& settings);

/// Runs `clreduce exec` with `settings`. Returns the program's exit status, or 128 plus the number of the signal that
/// terminated it.
ExitCode runWithWorkarounds(const Settings& settings);

} // namespace clreduce
