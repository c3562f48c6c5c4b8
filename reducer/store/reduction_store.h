// The persistent state of a reduction, and resumption by deterministic replay.
#pragma once

#include "passes/frontend/frontend_client.h"
#include "reducer/input/input.h"
#include "reducer/interestingness/cached_interestingness_test.h"
#include "reducer/store/output_directory.h"
#include "reducer/store/saved_result.h"

#include <unordered_map>

namespace clreduce {

/// Saves the results of a reduction in its output directory, with the state that a later run needs to resume it.
///
/// A resumed run replays the search from the input. The search is deterministic and its test results are cached on
/// disk, so the replay reaches the point of interruption without a compile. The run of another version cannot be
/// replayed, and resumes from its best test case.
class ReductionStore {
public:
  /// Throws if the output directory of `settings` contains a result that a reduction of `input` may neither replace nor
  /// resume.
  ReductionStore(const Settings& settings, const Input& input, FrontendClient& frontend);

  /// Opens the directory once `initialTestCase` is known to fail under `config`. If an earlier run can be resumed,
  /// loads its cache and restores its statistics into `reductionResult`. Returns a message for the user if there was an
  /// earlier run, and an empty string otherwise.
  std::string openOrResumeReduction(const TestCase& initialTestCase, const TestConfig& config,
                                    ReductionResult& reductionResult);
  /// Saves `reductionResult` and its test case, unless a replay has not yet reached the size of the saved test case.
  /// While the reduction is running, this returns before the files are on the disk, and a later call throws a write
  /// error. It waits for the disk if the result is final: it is complete, or the calling task has been cancelled.
  void saveResult(const ReductionResult& reductionResult);
  /// Allows `saveResult` to replace the saved test case by a larger one.
  void resetSavedTokenCount() { savedTokenCount_.reset(); }
  /// Returns true if the best test case of `reductionResult` is larger than the one that an earlier run saved.
  bool isLargerThanSaved(const ReductionResult& reductionResult) const {
    return savedTokenCount_ && reductionResult.bestTestCase.countCodeTokens() > *savedTokenCount_;
  }
  /// Saves `testCase`, a secondary failure of `kind`, under others/. Returns its path relative to the output directory.
  std::string saveSecondaryFailure(const TestCase& testCase, OutcomeKind kind);

  TestResultCache resultCache;
  /// The test case to continue from: the best test case of an older clreduce version, whose cached results are no
  /// longer valid.
  std::optional<TestCase> inheritedTestCase;
  /// Returns the maximum number of candidates in flight. A replay must use the value of the original run.
  unsigned getMaxInFlight() const { return maxInFlight_; }
  OutputDirectory& getDirectory() { return directory_; }

private:
  /// Returns the content of state/state.json in the current format, or an empty object if there is none.
  nlohmann::ordered_json readState() const;
  /// Returns a hash of the inputs that cached results depend on besides the options: the compiler, the failure's
  /// `signature`, and `initialTestCase` with the files that it includes.
  std::string computeEnvironmentHash(const TestCase& initialTestCase, const Compiler& compiler,
                                     const std::string& signature);
  void loadReplayState();
  void inheritBestTestCase(const SavedResult& savedResult);

  const Settings& settings_;
  const Input& input_;
  FrontendClient& frontend_;
  OutputDirectory directory_;
  std::optional<Journal> resultJournal_;
  TaskMutex secondaryFailureMutex_;

  std::optional<size_t> savedTokenCount_;
  unsigned maxInFlight_ = 1;
  /// Sequence numbers that order concurrent calls of `saveResult`.
  uint64_t requestedSnapshotNumber_ = 0, savedSnapshotNumber_ = 0;
};

/// Returns the hash that identifies a reduction of `input` with `options`. Only a run with an equal hash is resumed.
std::string computeInvocationHash(const ReductionOptions& options, const TestCase& input);

/// Returns the launch of `testCase` in .sim format, with `program` as its source file. Returns an empty string if there
/// is no launch.
std::string formatLaunchFile(FrontendClient& frontend, const TestCase& testCase, const std::string& program);

/// Returns the directory that `settings` specify with -o, or the default directory for the input.
fs::path getOutputDirectory(const Settings& settings);

/// Saves `testCase` in `directory` as `stem`.cl, with the auxiliary files that clreduce needs to read it as an input.
void saveAsInput(const TestCase& testCase, const fs::path& stem, OutputDirectory& directory, FrontendClient& frontend);

} // namespace clreduce
