// The result of a reduction, and its serialization as result.json and as the terminal summary.
#pragma once

#include "oracle/execution_result.h"
#include "passes/frontend/test_case.h"
#include "reducer/input/reduction_options.h"
#include "reducer/interestingness/flakiness.h"

#include <nlohmann/json_fwd.hpp>

namespace clreduce {

/// The best test case and the statistics of a complete or unfinished reduction.
struct ReductionResult {
  enum class Status : uint8_t { Complete, Interrupted, BudgetExhausted };
  /// A failure with a different signature that occurred during the search.
  struct SecondaryFailure {
    std::string file, signature;
  };

  /// The completion status. The default applies to results that are saved while the reduction is running.
  Status status = Status::Interrupted;
  TestCase bestTestCase;
  ExecutionResult failure;
  /// The number of failed and total runs. Set only if the failure is flaky.
  std::optional<FailureCount> flakyFailureCount;
  std::string compilerDescription; ///< The description of the compiler in messages.
  std::optional<DeviceInfo> device;
  size_t initialTokenCount = 0, compileCount = 0;
  double seconds = 0;
  /// The time of this run in seconds, by activity. `driver` and `idleWorkers` are summed over the workers.
  struct TimeBreakdown {
    double driver = 0, idleWorkers = 0, clang = 0, search = 0;
    /// The total and the idle time during the search, summed over the workers.
    double workersInSearch = 0, idleWorkersInSearch = 0;
  } timeBreakdown;
  struct PassStatistics {
    size_t editsTried = 0, editsAccepted = 0; ///< The numbers of tested and of accepted edits.
    int64_t tokensRemoved = 0;                ///< The number of tokens that the accepted edits removed.
  };
  std::map<std::string_view, PassStatistics> passStatistics;
  std::vector<SecondaryFailure> secondaryFailures;
  /// The size of the best test case at one point in time.
  struct ProgressSample {
    double seconds;
    size_t compileCount, tokenCount;
  };
  std::vector<ProgressSample> progressSamples;
  /// Additional lines of the terminal summary, as pairs of label and text.
  std::vector<std::pair<std::string, std::string>> summaryLines;
  /// The main findings, which are printed below `summaryLines`.
  std::vector<std::string> findingLines;
  /// The user's identifiers, strings and data that remain in report/.
  std::vector<std::string> privateData;

  struct Workaround {
    std::vector<std::string> rewrites;
    bool wasRun = false;
  };
  std::optional<Workaround> workaround;

  /// Returns the content of result.json for a reduction with `options`.
  nlohmann::ordered_json toJson(const ReductionOptions& options) const;
  /// Restores the compile count, the time, the progress and the secondary failures from `savedResult`, the result.json
  /// of an earlier run. Throws if it is malformed.
  void restoreStatistics(const nlohmann::json& savedResult);
  /// Returns the terminal summary: the reduced source, the statistics, and the paths of the files in `directory`.
  std::string formatSummary(const fs::path& directory) const;
};

/// Returns `samples` as the value of the key `progress`: a list of [seconds, compiles, tokens].
nlohmann::ordered_json convertProgressToJson(const std::vector<ReductionResult::ProgressSample>& samples);

/// Returns the warning about `privateData` as one line for the terminal, with long entries truncated.
std::string describePrivateData(const std::vector<std::string>& privateData);

/// Returns the signature of `failure`, with the measured time, the peak memory or the first wrong value if applicable.
std::string describeFailure(const ExecutionResult& failure);

} // namespace clreduce
