#include "reducer/fix/workaround_search.h"

#include "common/clock.h"
#include "reducer/fix/option_changes.h"

namespace clreduce {
namespace {

/// Returns the number of attempts to test concurrently. It is small, because the first attempt usually succeeds and
/// each concurrent attempt on a GPU must load the driver.
size_t getMaxConcurrentAttempts(const TestRunner& testRunner) {
  return std::min(testRunner.getMaxConcurrentRuns(), testRunner.config.compiler.isGpu() ? 2U : 8U);
}

/// Returns the cost of reviewing `workaround`: the change in file size in bytes, plus a penalty for static assertions.
size_t computePatchCost(const Workaround& workaround) {
  constexpr size_t assertionPenalty = 2000; // An assertion breaks builds that previously compiled.
  size_t cost = workaround.source.guard.assertsValues() ? assertionPenalty : 0;
  for (const auto& [name, file] : workaround.source.files)
    cost += std::max(file.after.size(), file.before.size()) - std::min(file.after.size(), file.before.size());
  return cost;
}

} // namespace

WorkaroundSearch::WorkaroundSearch(FrontendClient& frontend, TestRunner& testRunner, const TestCase& originalCase,
                                   std::vector<uint16_t> passes, std::string comment)
    : frontend_(frontend), testRunner_(testRunner), originalCase_(originalCase), passes_(std::move(passes)),
      comment_(std::move(comment)), preprocessed_(frontend.flattenTestCase(originalCase)),
      patch_(frontend, originalCase, preprocessed_), planner_(frontend, preprocessed_, patch_) {}

std::optional<Workaround> WorkaroundSearch::runSearch(Bug bug, const Callbacks& callbacks) {
  constexpr unsigned maxBugCount = 6; // Each bug costs one reduction.
  for (unsigned bugIndex = 0; bugIndex < maxBugCount; ++bugIndex) {
    attemptWithNewFailure_.reset();
    const std::vector<RewriteKey> effectiveKeys = findEffectiveRewrites(bug);
    for (const bool matchesAnyShape : {false, true})
      if (auto workaround = attemptWithNewFailure_
                                ? std::nullopt
                                : tryRewrites(effectiveKeys, matchesAnyShape, bug.signature, callbacks))
        return workaround;
    // The reduction may have removed the loop or call whose rewrite would avoid the failure, so all rewrites are tried.
    std::vector<RewriteKey> fallbackKeys;
    for (const uint16_t pass : passes_)
      for (uint64_t variant = 1;
           variant <= 3 && getAllPasses()[pass].group == PassGroup::Workaround && !attemptWithNewFailure_; ++variant)
        fallbackKeys.emplace_back(pass, variant << Edit::variantShift);
    auto nextAttempt = std::exchange(attemptWithNewFailure_, std::nullopt);
    if (auto workaround = tryRewrites(fallbackKeys, true, bug.signature, callbacks)) return workaround;
    // Several bugs may share one signature.
    for (auto key = effectiveKeys.begin(); key != effectiveKeys.end() && !nextAttempt; ++key)
      if (const auto attempts = planner_.planAttempts(*key, false); !attempts.empty()) nextAttempt = attempts.back();
    if (!nextAttempt) break;
    planner_.setCommittedSites(nextAttempt->sites);
    const TestCase stillFailing = planner_.buildCandidate(nextAttempt->sites, nextAttempt->pruning);
    // The attempt may have been rejected for wrong results, in which case it has no failure to reduce here.
    auto nextBug =
        runTestCase(stillFailing).isFailure() ? callbacks.reduceRemainingFailure(stillFailing) : std::nullopt;
    if (!nextBug) break;
    bug = std::move(*nextBug);
  }
  return tryOptionChanges(callbacks);
}

/// Returns the keys of the rewrites that make the reduced test case of `bug` pass.
std::vector<RewriteKey> WorkaroundSearch::findEffectiveRewrites(const Bug& bug) {
  TestRunner testRunner(testRunner_.executor, frontend_, bug.config);
  const ValidationResult validation = frontend_.validate(bug.reduced);
  const RewriteGroups rewrites = collectRewrites(frontend_, bug.reduced, validation, passes_);
  const std::vector<RewriteGroups::value_type> groups(rewrites.begin(), rewrites.end());
  const auto isEffective = [&](size_t index) {
    const TestCase variant = applyRewrites(bug.reduced, groups[index].second);
    return frontend_.validate(variant).isValidCandidate(validation, validation) &&
           testRunner.runTestCaseOnce(variant).kind == OutcomeKind::Pass;
  };
  std::vector<RewriteKey> effectiveKeys;
  // All results are needed, so the window is not limited.
  runInWindow(groups.size(), groups.size(), isEffective, [&](size_t index, bool passes) {
    if (passes) effectiveKeys.push_back(groups[index].first);
    return true;
  });
  return effectiveKeys;
}

/// Runs `testCase` as many times as a flaky failure requires. Returns the first result that is not a pass, or else the
/// last result.
ExecutionResult WorkaroundSearch::runTestCase(TestCase testCase, RunOverrides overrides) {
  ExecutionResult lastResult;
  testRunner_.runRepeatedly(std::move(testCase), overrides, testRunner_.config.getRunsToReproduce(),
                            [&](ExecutionResult& executionResult, FailureCount) {
                              return (lastResult = std::move(executionResult)).kind != OutcomeKind::Pass;
                            });
  return lastResult;
}

/// Tests the untested attempts for the rewrites `keys` concurrently, and passes them to `consume` in order until
/// `consume` returns false. Attempts are planned lazily, because planning is slow for a large source.
void WorkaroundSearch::testAttempts(const std::vector<RewriteKey>& keys, bool matchesAnyShape,
                                    const std::function<bool(TestedAttempt)>& consume) {
  auto nextKey = keys.begin();
  std::vector<std::pair<RewriteAttempt, TestCase>> plannedAttempts;
  size_t planningIndex = 0; // Tasks plan in index order, so that the attempts do not depend on timing.
  const auto testAttempt = [&](size_t index) -> std::optional<TestedAttempt> {
    waitUntil([&] { return planningIndex == index; });
    for (; plannedAttempts.size() <= index && nextKey != keys.end(); ++nextKey)
      for (RewriteAttempt& attempt : planner_.planAttempts(*nextKey, matchesAnyShape))
        if (TestCase candidate = planner_.buildCandidate(attempt.sites, attempt.pruning);
            testedFingerprints_.insert(candidate.computeFingerprint()).second)
          plannedAttempts.emplace_back(std::move(attempt), std::move(candidate));
    ++planningIndex;
    if (index >= plannedAttempts.size()) return std::nullopt;
    auto [attempt, candidate] = std::move(plannedAttempts[index]);
    return TestedAttempt{std::move(attempt), runTestCase(std::move(candidate))};
  };
  runInWindow(
      SIZE_MAX, getMaxConcurrentAttempts(testRunner_), testAttempt,
      [&](size_t /*index*/, std::optional<TestedAttempt> tested) { return tested && consume(std::move(*tested)); });
}

/// Tests the rewrites `keys` in order, and returns the best workaround or `std::nullopt`. Records the first complete
/// attempt whose failure differs from `signature` in `attemptWithNewFailure_`.
std::optional<Workaround> WorkaroundSearch::tryRewrites(const std::vector<RewriteKey>& keys, bool matchesAnyShape,
                                                        const std::string& signature, const Callbacks& callbacks) {
  // The time to search for a smaller patch after the first is found. A higher value delays the result, and a lower
  // value yields larger patches.
  constexpr double improvementBudgetSeconds = 5;
  // A patch below this size, which is a few lines, ends the search immediately.
  constexpr size_t acceptablePatchBytes = 200;
  std::optional<Workaround> bestWorkaround;
  double deadline = HUGE_VAL;
  testAttempts(keys, matchesAnyShape, [&](TestedAttempt tested) {
    auto& [attempt, result] = tested;
    PatchOutcome outcome;
    if (result.isFailure()) outcome.failureSignature = result.signature;
    if (result.kind == OutcomeKind::Pass) {
      const double startTime = getMonotonicSeconds();
      outcome = buildWorkaround(minimizeSites(attempt.sites, attempt.pruning), std::nullopt, callbacks);
      if (outcome.workaround && !bestWorkaround) deadline = startTime + improvementBudgetSeconds;
      attempt.pruning = {}; // Only the unpruned source can still fail.
    }
    // Earlier rewrites produce faster code, so a later rewrite must halve the cost to be preferred.
    const bool isImprovement = outcome.workaround && (!bestWorkaround || 2 * computePatchCost(*outcome.workaround) <
                                                                             computePatchCost(*bestWorkaround));
    if (isImprovement) bestWorkaround = std::move(outcome.workaround);
    const bool isNewFailure = outcome.failureSignature && *outcome.failureSignature != signature;
    if (isNewFailure && attempt.isComplete && !attemptWithNewFailure_) attemptWithNewFailure_ = std::move(attempt);
    const bool isSmallEnough =
        bestWorkaround && computePatchCost(*bestWorkaround) <
                              acceptablePatchBytes + bestWorkaround->source.files.size() * comment_.size();
    return !isSmallEnough && getMonotonicSeconds() < deadline;
  });
  return bestWorkaround;
}

/// Returns a subset of `sites` with which the original still passes. Uses delta debugging: removes chunks of sites, and
/// halves the chunk size after each round.
RewriteSites WorkaroundSearch::minimizeSites(RewriteSites sites, const Edit& pruning) {
  // Minimization stops if no step removes an eighth of the sites within this time. A higher value spends one compile
  // per site if hundreds are required, and a lower value leaves unnecessary sites in the patch.
  constexpr double stallTimeoutSeconds = 20;
  double deadline = getMonotonicSeconds() + stallTimeoutSeconds;
  for (size_t chunkSize = sites.size(); chunkSize > 1 && sites.size() > 1;) {
    chunkSize = (std::min(chunkSize, sites.size()) + 1) / 2;
    for (size_t firstChunk = 0;
         chunkSize < sites.size() && firstChunk * chunkSize < sites.size() && getMonotonicSeconds() < deadline;) {
      const size_t chunkCount = (sites.size() + chunkSize - 1) / chunkSize;
      const auto tryRemoval = [&, chunkOffset = firstChunk](size_t index) -> std::optional<RewriteSites> {
        RewriteSites remainingSites;
        for (size_t siteIndex = 0; siteIndex < sites.size(); ++siteIndex)
          if (siteIndex / chunkSize != chunkOffset + index) remainingSites.push_back(sites[siteIndex]);
        if (runTestCase(planner_.buildCandidate(remainingSites, pruning)).kind != OutcomeKind::Pass)
          return std::nullopt;
        return remainingSites;
      };
      std::optional<RewriteSites> passingSites;
      runInWindow(chunkCount - firstChunk, getMaxConcurrentAttempts(testRunner_), tryRemoval,
                  [&](size_t /*index*/, std::optional<RewriteSites> remainingSites) {
                    passingSites = std::move(remainingSites);
                    if (!passingSites) ++firstChunk;
                    return !passingSites && getMonotonicSeconds() < deadline;
                  });
      if (!passingSites) break;
      if (8 * passingSites->size() <= 7 * sites.size()) deadline = getMonotonicSeconds() + stallTimeoutSeconds;
      sites = std::move(*passingSites);
    }
  }
  return sites;
}

/// Creates and verifies the patch for `sites` and `options`.
WorkaroundSearch::PatchOutcome WorkaroundSearch::buildWorkaround(const RewriteSites& sites,
                                                                 const std::optional<std::vector<std::string>>& options,
                                                                 const Callbacks& callbacks) {
  const std::vector<Edit> edits = flattenSiteEdits(sites);
  if (edits.empty()) return verifyWorkaround({{}, {{}, originalCase_}, options}, edits, callbacks);
  PatchOutcome outcome;
  patch_.createPatch(edits, comment_, [&](const SourcePatch::Result& source) {
    outcome = verifyWorkaround({{}, source, options}, edits, callbacks);
    if (outcome.workaround) return SourcePatch::Verdict::Accepted;
    return outcome.failureSignature ? SourcePatch::Verdict::CompilerFails : SourcePatch::Verdict::Rejected;
  });
  return outcome;
}

/// Tests the user's patched files in a new process. The outcome contains `workaround` if the files pass and `callbacks`
/// accept the workaround.
WorkaroundSearch::PatchOutcome WorkaroundSearch::verifyWorkaround(Workaround workaround, const std::vector<Edit>& edits,
                                                                  const Callbacks& callbacks) {
  const std::optional<std::vector<std::string>> options = workaround.options;
  if (options) workaround.source.patched = replaceBuildOptions(workaround.source.patched, *options);
  workaround.preprocessed = frontend_.flattenTestCase(workaround.source.patched);
  if (!edits.empty() && !planner_.isValidTestCase(workaround.preprocessed)) return {};
  for (const Edit& edit : edits)
    if (std::ranges::count(workaround.rewrites, getAllPasses()[edit.passIndex].name) == 0)
      workaround.rewrites.emplace_back(getAllPasses()[edit.passIndex].name);
  if (options)
    workaround.rewrites.emplace_back(std::ranges::count(*options, "-cl-opt-disable") >
                                             std::ranges::count(originalCase_.getOptions(), "-cl-opt-disable")
                                         ? "-cl-opt-disable"
                                         : "options");
  const ExecutionResult executionResult = runTestCase(workaround.source.patched, {ProcessMode::New});
  if (executionResult.isFailure()) return {.failureSignature = executionResult.signature};
  if (executionResult.kind != OutcomeKind::Pass || !callbacks.acceptWorkaround(workaround)) return {};
  return {std::move(workaround)};
}

/// Returns `options` with a `-D` for each macro that the source tests and that the option change would undefine.
/// Returns `std::nullopt` if the change affects a tested macro that cannot be restored.
std::optional<std::vector<std::string>> WorkaroundSearch::preserveOptionMacros(std::vector<std::string> options) {
  const std::vector<std::string> originalOptions = originalCase_.getOptions();
  const auto response = frontend_.sendRequest(originalCase_, TestedMacrosRequest{});
  if (!response) return std::nullopt;
  const std::vector<std::string>& testedNames = *response;
  const auto isChanged = [&](const char* option) {
    return std::ranges::contains(originalOptions, option) != std::ranges::contains(options, option);
  };
  const bool changesMath = isChanged("-cl-fast-relaxed-math") || isChanged("-cl-finite-math-only");
  const bool changesOptimization = isChanged("-cl-opt-disable");
  // Drivers do not support `-U`, and differ in which of these macros they define.
  for (const char* name : {"__FAST_MATH__", "__FINITE_MATH_ONLY__"})
    if (changesMath && std::ranges::contains(testedNames, name)) return std::nullopt;
  for (const char* name : {"__OPTIMIZE__", "__NO_INLINE__"})
    if (changesOptimization && std::ranges::contains(testedNames, name)) return std::nullopt;
  if (isChanged("-cl-fast-relaxed-math") && std::ranges::contains(testedNames, "__FAST_RELAXED_MATH__"))
    options.emplace_back("-D__FAST_RELAXED_MATH__=1");
  return options;
}

/// Tries removing the options that relax semantics, and then adding `-cl-opt-disable`. Skips a change that alters the
/// preprocessed source. Returns the first workaround, or `std::nullopt`.
std::optional<Workaround> WorkaroundSearch::tryOptionChanges(const Callbacks& callbacks) {
  static const std::set<std::string> relaxingOptions{
      "-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations", "-cl-finite-math-only", "-cl-mad-enable",
      "-cl-no-signed-zeros",   "-cl-denorms-are-zero",          "-cl-strict-aliasing"};
  std::vector<std::string> strictOptions = originalCase_.getOptions();
  std::erase_if(strictOptions, [](const std::string& option) { return relaxingOptions.contains(option); });
  std::vector<std::string> unoptimizedOptions = originalCase_.getOptions();
  if (std::ranges::count(unoptimizedOptions, "-cl-opt-disable") == 0)
    unoptimizedOptions.emplace_back("-cl-opt-disable");
  for (const auto& options : {preserveOptionMacros(strictOptions), preserveOptionMacros(unoptimizedOptions)}) {
    if (!options || options == originalCase_.getOptions() ||
        replaceBuildOptions(frontend_.flattenTestCase(replaceBuildOptions(originalCase_, *options)), {})
                .computeFingerprint() != replaceBuildOptions(preprocessed_, {}).computeFingerprint())
      continue;
    if (auto workaround = buildWorkaround({}, options, callbacks).workaround) return workaround;
    if (planner_.getCommittedSites().empty()) continue;
    if (auto workaround = buildWorkaround(planner_.getCommittedSites(), options, callbacks).workaround)
      return workaround;
  }
  return std::nullopt;
}

} // namespace clreduce
