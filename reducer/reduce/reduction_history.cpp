#include "reducer/reduce/reduction_history.h"

#include "passes/frontend/language.h"

#include <mutex>

namespace clreduce {

namespace {

/// Returns the cache key for the run of `testCase` under the user's limits.
uint64_t computeVerificationKey(const TestCase& testCase) {
  constexpr uint64_t salt = 0x9E3779B97F4A7C15; // The salt differs from all salts of `SearchDriver::applyConfig`.
  return testCase.computeFingerprint() + salt;
}

} // namespace

ReductionHistory::ReductionHistory(const ReductionContext& context, ReductionStatistics& statistics,
                                   const Baseline& baseline)
    : context_(context), statistics_(statistics), failureModel_(*baseline.failureModel),
      testCases_{baseline.initialTestCase} {
  context_.result.bestTestCase = baseline.initialTestCase;
  scheduleNextVerification(baseline.failure.seconds);
}

void ReductionHistory::commitTestCase(const TestCase& testCase, const TestConfig& config) {
  if (testCases_.size() == 1 && context_.result.passStatistics["flatten"].editsAccepted > 0) preprocessed_ = testCase;
  testCases_.push_back(testCase);
  failureModel_.adjustFailureForCandidate(context_.result.failure, config);
  if (isKnownToFailUnderUserLimits(testCase, config)) {
    setVerifiedTestCase(testCase);
  } else {
    if (!checkpoint_) checkpoint_ = context_.result.bestTestCase;
    context_.result.bestTestCase = testCase;
    startVerificationIfDue(config);
  }
  saveProgress();
}

void ReductionHistory::saveProgress() {
  const size_t tokenCount = getBestTestCase().countCodeTokens();
  // The progress samples of an earlier run extend beyond the checkpoint that it saved.
  const auto& samples = context_.result.progressSamples;
  const bool isAlreadySampled = checkpoint_ && !samples.empty() && samples.back().tokenCount <= tokenCount;
  if (!context_.store.isLargerThanSaved(context_.result) && !isAlreadySampled) statistics_.recordProgress(tokenCount);
  saveResult();
  statistics_.showProgress();
}

void ReductionHistory::setVerifiedTestCase(const TestCase& testCase) {
  cancelVerification();
  checkpoint_.reset();
  context_.result.bestTestCase = testCase;
}

void ReductionHistory::backtrackTo(size_t index, bool isVerified) {
  testCases_.resize(index + 1);
  confirmedCount = std::min(confirmedCount, testCases_.size());
  setVerifiedTestCase(testCases_.back());
  // Reset the checkpoint to the initial test case, because a later checkpoint may be flaky.
  if (!isVerified) checkpoint_ = testCases_.front();
  saveResult();
}

bool ReductionHistory::isKnownToFailUnderUserLimits(const TestCase& testCase, const TestConfig& config) const {
  if (failureModel_.impliesUserLimits(config, testCase)) return true;
  const auto& results = context_.store.resultCache.results;
  const auto cached = results.find(computeVerificationKey(testCase));
  return cached != results.end() && cached->second;
}

/// Starts a run of the last test case under the user's limits. Such a run is as slow as the input, so it is
/// rate-limited.
void ReductionHistory::startVerificationIfDue(const TestConfig& config) {
  if (verification_ && !verification_->isDone()) return;
  if (verification_) verification_->waitForResult(); // Rethrows any exception of the finished task.
  const bool isKnownToPass = context_.store.resultCache.results.contains(computeVerificationKey(testCases_.back()));
  if (isKnownToPass || getMonotonicSeconds() < nextVerificationTime_ || !config.isSafeToRerun()) return;
  verification_ = startTask([this, index = getLastIndex(), config] { verifyTestCase(index, config); });
  if (config.launchConfig.usesGpu) verification_->waitForResult(); // A launch on a GPU must not be cancelled.
}

/// Runs the test case at `index` under the user's limits in `config`, and makes it the checkpoint if it fails.
void ReductionHistory::verifyTestCase(size_t index, const TestConfig& config) {
  TestCase testCase = testCases_[index];
  const ExecutionResult execution =
      TestRunner(context_.executor, context_.frontend, config).runTestCaseOnce(testCase, {.limits = config.userLimits});
  const bool fails = config.criterion.matchesResult(execution);
  scheduleNextVerification(execution.seconds);
  const uint64_t key = computeVerificationKey(testCase);
  context_.store.resultCache.results[key] = fails;
  context_.store.resultCache.onInsert(key, fails);
  if (!fails) return;
  checkpoint_ = index == getLastIndex() ? std::nullopt : std::optional(std::move(testCase));
  saveResult();
}

void ReductionHistory::scheduleNextVerification(double runSeconds) {
  // A smaller ratio would slow the search, and a larger one would lose more progress on an interrupt.
  constexpr double searchTimePerVerificationTime = 8;
  nextVerificationTime_ = getMonotonicSeconds() + searchTimePerVerificationTime * runSeconds;
}

void ReductionHistory::saveResult() {
  const std::scoped_lock lock(saveMutex_);
  statistics_.updateTotals();
  // Copy the result, because the search may modify it while the store is waiting.
  ReductionResult savedResult = context_.result;
  if (checkpoint_) savedResult.bestTestCase = *checkpoint_;
  context_.store.saveResult(savedResult);
}

void ReductionHistory::revertToCheckpoint() {
  cancelVerification();
  if (!checkpoint_) return;
  const DeferCancellation deferCancellation;
  const TestCase unconfirmed = std::exchange(context_.result.bestTestCase, *checkpoint_);
  checkpoint_.reset();
  for (const auto& [name, text] :
       getTestCaseFiles(unconfirmed, "kernel", formatLaunchFile(context_.frontend, unconfirmed, "kernel.cl")))
    context_.store.getDirectory().saveFile(unconfirmedDirectory + name, text);
  if (const std::string options = formatBuildOptions(unconfirmed); !options.empty())
    context_.store.getDirectory().saveFile(std::string(unconfirmedDirectory) + "kernel.options", options + "\n");
  context_.result.summaryLines.emplace_back(
      "smaller", fmt::format("{}kernel{} ({} tokens) has only failed under a lower {}",
                             (context_.store.getDirectory().getPath() / unconfirmedDirectory).string(),
                             unconfirmed.getLanguage().fileExtension, unconfirmed.countCodeTokens(),
                             failureModel_.getLimitOption()));
}

} // namespace clreduce
