// One reduction, from its input to its report. The parts are calibration.h, search_driver.h, reduction_history.h,
// reduction_statistics.h and report_writer.h.
#pragma once

#include "common/async/event_loop.h"
#include "common/clock.h"
#include "reducer/input/resources.h"
#include "reducer/reduce/search_driver.h"

namespace clreduce {

/// Runs calibration, the search and the report, and saves the result even if it is cancelled.
class Reduction {
public:
  /// Prepares the reduction that `settings` describe. If set, `input` replaces the input file of `settings`.
  Reduction(Scheduler& scheduler, const Settings& settings, std::optional<Input> input = {});

  /// Runs until the reduction is complete, or until its task is cancelled. Returns the result.
  /// Throws `CancelledError` if it is cancelled before it has a new result to save.
  const ReductionResult& run();
  const fs::path& getOutputPath() { return store_.getDirectory().getPath(); }

  /// The state of a complete reduction, for a post-processing step such as `fix`.
  struct PostProcessingContext {
    Scheduler& scheduler;
    const Settings& settings;
    const Input& input;
    const Baseline& baseline;
    FrontendClient& frontend;
    TestRunner& runner;
    ProgressReporter& progress;
    OutputDirectory& outputDirectory;
    ReductionResult& result;
  };
  /// Calls `postProcess` after a complete reduction, and saves the result again. The status line shows `activity`.
  void runPostProcessing(std::string_view activity,
                         const std::function<void(const PostProcessingContext&)>& postProcess);

  /// If true, the saved result stays unfinished until `runPostProcessing` returns, so that the same command resumes
  /// after a crash.
  bool hasPostProcessing = false;
  /// An optional callback that is called once reduced.cl is final. The report is skipped if it returns false.
  std::function<bool(const ReductionResult&)> shouldWriteReport;

private:
  void calibrateInput();
  void prepareSearch();
  void writeReport();

  bool isDerived_; ///< True if the input was passed to the constructor.
  Settings settings_;
  Input input_;
  Scheduler& scheduler_;
  FrontendClient frontend_;
  SchedulerClient executor_;
  ProgressReporter progress_;
  ReductionStore store_;
  ReductionResult result_;
  ReductionContext context_{settings_, input_, frontend_, executor_, progress_, store_, result_};
  ReductionStatistics statistics_{context_};
  std::optional<Baseline> baseline_;
  std::optional<ReductionHistory> history_;
  std::optional<SearchDriver> driver_;
};

} // namespace clreduce
