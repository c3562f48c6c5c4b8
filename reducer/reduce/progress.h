// Progress output on standard error.
#pragma once

#include "reducer/search/search_options.h"

#include <string>

namespace clreduce {

/// Reports progress as one status line that is updated in place on a terminal, and as separate lines otherwise.
class ProgressReporter {
public:
  struct State {
    size_t initialTokenCount = 0, tokenCount = 0, compileCount = 0;
    std::string_view activity;
    double seconds = 0;
    /// A description of the longest-running job. Empty if no job has run for one second.
    std::string slowJobDescription{};
  };

  /// If `isQuiet` is true, nothing is printed.
  explicit ProgressReporter(bool isQuiet = false);
  ProgressReporter(const ProgressReporter&) = delete;
  ProgressReporter& operator=(const ProgressReporter&) = delete;
  ~ProgressReporter() { clearStatusLine(); }

  /// Shows `state` as the status line.
  void showState(const State& state);
  /// Shows `line` as the status line, after `elapsedSeconds` of the run. Updates are rate-limited. If standard error is
  /// not a terminal, a line is printed at most every second, or every 10 seconds while `progressValue` is unchanged.
  void showLine(std::string line, double elapsedSeconds, size_t progressValue);
  /// Prints `text` as a permanent line.
  void printNote(const std::string& text);
  /// Prints the -v line for `candidate`. Its label is "kept", "late" or "lost" for the `status` accepted, stale or
  /// uninteresting.
  void printCandidateResult(const Candidate& candidate, CandidateStatus status);
  /// Erases the status line from the terminal.
  void clearStatusLine();

private:
  bool isQuiet_, isTerminal_;
  bool isStatusLineVisible_ = false;
  double lastUpdateSeconds_ = -1;
  size_t lastProgressValue_ = 0;
};

} // namespace clreduce
