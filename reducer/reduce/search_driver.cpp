#include "reducer/reduce/search_driver.h"

#include "oracle/signature/signature.h"
#include "passes/frontend/language.h"
#include "reducer/search/search.h"

#include <mutex>

namespace clreduce {

SearchDriver::SearchDriver(const ReductionContext& context, ReductionStatistics& statistics, ReductionHistory& history,
                           const Baseline& baseline)
    : context_(context), statistics_(statistics), history_(history), baseline_(baseline) {
  applyConfig(baseline.config);
  if (baseline.preprocessed) test_->markInteresting(*baseline.preprocessed);
}

void SearchDriver::applyConfig(TestConfig config) {
  config.maxInFlight = context_.store.getMaxInFlight();
  context_.result.flakyFailureCount = config.flakyFailureCount;
  const uint64_t salt =
      4 * configCount_++ + (config.flakyFailureCount ? 2 : 0) + (config.processMode == ProcessMode::New ? 1 : 0);
  test_.reset();
  test_
      .emplace(runner_.emplace(context_.executor, context_.frontend, std::move(config)), context_.store.resultCache,
               salt)
      .onSecondaryFailure = std::bind_front(&SearchDriver::recordSecondaryFailure, this);
}

void SearchDriver::reduceUntilConfirmed() {
  // Each backtrack quadruples the timeout or adds runs, so more attempts would not help.
  constexpr unsigned maxBacktrackCount = 8;
  getFailureModel().runPreliminarySearch(*this);
  for (unsigned backtrackCount = 0; backtrackCount <= maxBacktrackCount; ++backtrackCount) {
    const bool isConfirmed = backtrackCount < maxBacktrackCount
                                 ? runSearchAndConfirmResult()
                                 : finalizeTestCase(TestCase(history_.getBestTestCase()), std::nullopt);
    if (isConfirmed || getFailureModel().recoverFromUnconfirmedResult(*this, backtrackCount) == Recovery::Confirmed)
      return;
  }
  throw Error(ExitCode::NotFailing,
              "no smaller test case could be confirmed in a new process, so {} is not final. Run `clreduce check` on "
              "that file for details",
              (context_.store.getDirectory().getPath() / "reduced").string() +
                  context_.result.bestTestCase.getLanguage().fileExtension);
}

/// Searches from the best test case, and returns true if the result is confirmed.
bool SearchDriver::runSearchAndConfirmResult() {
  // The speculative confirmation of the last committed test case, if one has started.
  std::optional<Task<PreparedResult>> speculation;
  SearchRequest request;
  request.onCommit = [&](const TestCase& testCase) {
    speculation.reset();
    commitTestCase(testCase);
  };
  if (getConfig().hasSpareWorkers() && getFailureModel().allowsSpeculativeConfirmation())
    request.onProbableResult = [&](const TestCase& testCase) {
      if (!speculation) speculation = startTask([this, testCase] { return prepareResult(testCase); });
    };
  const std::optional<TestCase> smallest = runSearch(history_.getBestTestCase(), std::move(request));
  return smallest && finalizeTestCase(*smallest, std::move(speculation));
}

std::vector<uint16_t> SearchDriver::selectPasses(PassGroup firstGroup, PassGroup lastGroup) const {
  std::vector<uint16_t> selected = context_.settings.getEnabledPasses();
  std::erase_if(selected, [&](uint16_t pass) {
    return getAllPasses()[pass].group < firstGroup || getAllPasses()[pass].group > lastGroup;
  });
  std::ranges::stable_sort(selected, {}, [](uint16_t pass) { return getAllPasses()[pass].group; });
  return selected;
}

std::optional<TestCase> SearchDriver::runSearch(const TestCase& initialTestCase, SearchRequest request) {
  const FailureModel& model = getFailureModel();
  if (!request.onCommit) request.onCommit = std::bind_front(&SearchDriver::commitTestCase, this);
  const SearchOptions options{
      .passes = selectPasses(request.firstGroup, request.lastGroup),
      .inputValidation = context_.settings.allowInvalid ? std::nullopt : std::optional(baseline_.validation),
      .allowsSmallDecrements = model.allowsSmallDecrements(),
      .concurrency = SearchConcurrency::selectConcurrency(getConfig().maxInFlight, model.dependsOnResourceLimit()),
      .onCommit = std::move(request.onCommit),
      .onResult = std::bind_front(&ReductionStatistics::recordCandidate, &statistics_),
      .onProbableResult = std::move(request.onProbableResult)};
  InterestingnessTest& test = request.test != nullptr ? *request.test : *test_;
  std::optional<TestCase> smallest;
  statistics_.measureSearch(std::min(runner_->getMaxConcurrentRuns(), getConfig().maxInFlight), [&] {
    smallest = searchMinimalTestCase(context_.frontend, test, options, initialTestCase);
  });
  return smallest;
}

/// Returns `testCase` formatted, and with short identifiers if the renamed source is still valid.
TestCase SearchDriver::renameAndFormatTestCase(const TestCase& testCase) const {
  const ValidationResult validation = context_.frontend.validate(testCase, !baseline_.validation.isParsed);
  Patch renames;
  for (const uint16_t pass : selectPasses(PassGroup::Renaming, PassGroup::Renaming))
    for (const Edit& edit : getEditsOrNone(context_.frontend.runPass(testCase, validation, pass))) renames.add(edit);
  const TestCase renamed = testCase.applyPatch(renames);
  const bool isValid =
      context_.settings.allowInvalid ||
      context_.frontend.validate(renamed, !validation.isParsed).isValidCandidate(baseline_.validation, validation);
  return context_.frontend.formatTestCase(isValid ? renamed : testCase);
}

/// Renames and formats `smallest` to the extent that the failure still reproduces. If set, `speculation` is
/// `prepareResult(smallest)`. Returns false if a new process does not confirm the failure even without these changes.
bool SearchDriver::finalizeTestCase(const TestCase& smallest, std::optional<Task<PreparedResult>> speculation) {
  setActivity("confirming");
  if (hasDetectedFlakiness()) return false;
  // Names and formatting rarely affect the failure, so first try all changes at once.
  if (acceptResult(speculation ? speculation->takeResult() : prepareResult(smallest))) return true;
  if (!confirmTestCase(smallest)) return false;
  const auto partlyRenamed = runSearch(smallest, {.firstGroup = PassGroup::Renaming, .lastGroup = PassGroup::Renaming});
  return partlyRenamed && (confirmTestCase(context_.frontend.formatTestCase(*partlyRenamed)) ||
                           confirmTestCase(*partlyRenamed) || confirmTestCase(smallest));
}

SearchDriver::PreparedResult SearchDriver::prepareResult(const TestCase& testCase) {
  TestCase formatted = renameAndFormatTestCase(testCase);
  Confirmation confirmation = getFailureModel().confirmFailure(*runner_, formatted);
  return {std::move(formatted), std::move(confirmation)};
}

bool SearchDriver::acceptResult(PreparedResult prepared) {
  if (prepared.confirmation.isFlaky) test_->abortAsFlaky();
  if (!prepared.confirmation.failure) return false;
  context_.result.failure = std::move(*prepared.confirmation.failure);
  history_.setVerifiedTestCase(prepared.testCase);
  return true;
}

bool SearchDriver::confirmTestCase(const TestCase& testCase) {
  setActivity("confirming");
  if (hasDetectedFlakiness()) return false;
  Confirmation confirmation = getFailureModel().confirmFailure(*runner_, testCase);
  return acceptResult({testCase, std::move(confirmation)});
}

void SearchDriver::beginBacktracking() {
  setActivity("backtracking");
  history_.cancelVerification();
  history_.allowLargerResult();
}

void SearchDriver::recordSecondaryFailure(const TestCase& testCase, const ExecutionResult& failure) {
  // A compile error of a candidate is not a compiler bug, and neither is exceeding the short search timeout.
  const bool isBug =
      isFatalSignal(failure.kind) ||
      (failure.kind == OutcomeKind::Oom && runner_->config.compiler.target.isCompiler()) ||
      ((failure.kind == OutcomeKind::Exit || failure.kind == OutcomeKind::Error) && !mayBeCompileError(failure));
  const auto hasSameSignature = [&](const auto& knownFailure) {
    return areSignaturesEquivalent(knownFailure.signature, failure.signature);
  };
  // Saving suspends this task, and another task may find the same failure in the meantime.
  const std::scoped_lock lock(secondaryFailureMutex_);
  if (isBug && !hasSameSignature(context_.result.failure) &&
      std::ranges::none_of(context_.result.secondaryFailures, hasSameSignature))
    context_.result.secondaryFailures.push_back(
        {context_.store.saveSecondaryFailure(testCase, failure.kind), failure.signature});
}

} // namespace clreduce
