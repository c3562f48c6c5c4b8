#include "reducer/reduce/reduction.h"

#include "reducer/reduce/report_writer.h"

namespace clreduce {

Reduction::Reduction(Scheduler& scheduler, const Settings& settings, std::optional<Input> input)
    : isDerived_(input.has_value()), settings_(settings), input_(input ? std::move(*input) : readInput(settings_)),
      scheduler_(scheduler), frontend_(scheduler.getFrontendPool()), executor_(scheduler), progress_(settings.quiet),
      store_(settings_, input_, frontend_) {
  result_.initialTokenCount = input_.testCase.countCodeTokens();
  result_.bestTestCase = input_.testCase;
}

const ReductionResult& Reduction::run() {
  try {
    calibrateInput();
    prepareSearch();
    driver_->reduceUntilConfirmed();
    if (result_.flakyFailureCount)
      result_.flakyFailureCount = driver_->getRunner().measureFailureRate(result_.bestTestCase, {ProcessMode::New});
    store_.resetSavedTokenCount();
    writeReport();
    result_.status = ReductionResult::Status::Complete;
  } catch (const CancelledError& cancellation) {
    if (!history_) throw;
    history_->revertToCheckpoint();
    if (store_.isLargerThanSaved(result_)) throw;
    if (cancellation.isBudgetExhausted) result_.status = ReductionResult::Status::BudgetExhausted;
  }
  const DeferCancellation deferCancellation;
  const ReductionResult::Status status = result_.status;
  if (hasPostProcessing && status == ReductionResult::Status::Complete)
    result_.status = ReductionResult::Status::Interrupted;
  history_->saveResult();
  result_.status = status;
  progress_.clearStatusLine();
  return result_;
}

void Reduction::runPostProcessing(std::string_view activity,
                                  const std::function<void(const PostProcessingContext&)>& postProcess) {
  statistics_.activity = activity;
  driver_->applyConfig(baseline_->config);
  driver_->getRunner().calibrateUbCheckTimeout(result_.failure);
  postProcess({scheduler_, settings_, input_, *baseline_, frontend_, driver_->getRunner(), progress_,
               store_.getDirectory(), result_});
  const DeferCancellation deferCancellation;
  history_->saveResult();
  progress_.clearStatusLine();
}

/// Reproduces the input's failure, and records it in the result.
void Reduction::calibrateInput() {
  const Baseline& baseline = baseline_.emplace(measureBaseline(
      settings_, input_, frontend_, executor_, std::bind_front(&ProgressReporter::printNote, &progress_)));
  if (!scheduler_.getUnenforcedRestrictions().empty())
    progress_.printNote(
        fmt::format("The sandbox requires Linux with Landlock and user namespaces. Without them the compiler can {}.",
                    joinStrings(scheduler_.getUnenforcedRestrictions(), " and ")));
  result_.failure = baseline.failure;
  result_.compilerDescription = baseline.config.compiler.getDescription();
  result_.device = baseline.config.compiler.device;
  progress_.printNote("Reducing: " + describeFailure(baseline.failure));
}

/// Opens the output directory, and commits the test case from which the search starts.
void Reduction::prepareSearch() {
  const Baseline& baseline = *baseline_;
  if (const std::string note = store_.openOrResumeReduction(baseline.initialTestCase, baseline.config, result_);
      !note.empty())
    progress_.printNote(note);
  store_.getDirectory().removeTrackedFiles(unconfirmedDirectory);
  statistics_.resumeFromResult();
  if (baseline.failure.stage == Stage::Run && !input_.launch && input_.testCase.getSettings("launch").empty()) {
    store_.getDirectory().saveFile("launch.sim",
                                   formatLaunchFile(frontend_, baseline.initialTestCase, fs::absolute(input_.name)));
    progress_.printNote(fmt::format(
        "The launch is derived from the kernel's signature. To change it, copy and edit {}, and use --launch.",
        (getOutputPath() / "launch.sim").string()));
  }
  history_.emplace(context_, statistics_, baseline).saveProgress();
  driver_.emplace(context_, statistics_, *history_, baseline);
  if (store_.inheritedTestCase && driver_->getTest().runTest(*store_.inheritedTestCase) != TestOutcome::Interesting) {
    progress_.printNote("The saved test case does not reproduce the input's failure, so the reduction restarts.");
    store_.inheritedTestCase.reset();
    store_.resetSavedTokenCount();
  }
  if (store_.inheritedTestCase) driver_->commitTestCase(*store_.inheritedTestCase);
}

void Reduction::writeReport() {
  if (!settings_.writesReport || (shouldWriteReport && !shouldWriteReport(result_))) return;
  history_->saveResult();
  statistics_.activity = "writing the report";
  writeReportAndFindings(*driver_, !store_.inheritedTestCase && !isDerived_);
}

} // namespace clreduce
