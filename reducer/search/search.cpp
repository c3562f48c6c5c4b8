#include "reducer/search/search.h"

#include "reducer/search/candidate_queue.h"

#include <algorithm>

namespace clreduce {
namespace {

/// The state of the search that persists between rounds. An escape attempt works on a copy.
struct SearchState {
  std::shared_ptr<const Snapshot> snapshot;
  SearchKnowledge knowledge{};
  GroupTestingState groupTesting{};

  /// Makes the interesting `candidate` the next snapshot.
  void commitCandidate(const Candidate& candidate) {
    Snapshot next{candidate.testCase, candidate.validation, snapshot->version + 1};
    // If `candidate` is based on an earlier snapshot, the IDs of its new tokens collide with IDs in later snapshots.
    next.testCase.renumberNewTokens(candidate.base->testCase.getNextTokenId(), snapshot->testCase.getNextTokenId());
    const auto isRestructuring = [](const ChangeSet::Rewrite& rewrite) { return rewrite.kind != EditKind::Cleanup; };
    knowledge.history.advanceToSnapshot(next.testCase,
                                        std::ranges::any_of(candidate.changes.rewrites, isRestructuring));
    snapshot = std::make_shared<const Snapshot>(std::move(next));
  }
};

class Search {
public:
  Search(Frontend& frontend, InterestingnessTest& test, const SearchOptions& options)
      : frontend_(frontend), test_(test), options_(options) {}

  std::optional<TestCase> reduceTestCase(TestCase initialTestCase) {
    const bool mayCrashFrontend = options_.inputValidation && !options_.inputValidation->isParsed;
    ValidationResult validation = frontend_.validate(initialTestCase, mayCrashFrontend);
    SearchState state{std::make_shared<const Snapshot>(std::move(initialTestCase), std::move(validation))};
    do reduceToFixpoint(state, Mode::Main);
    while (!isAborted_ && escapeLocalMinimum(state));
    return isAborted_ ? std::nullopt : std::optional(state.snapshot->testCase);
  }

private:
  enum class Mode : uint8_t {
    Main,
    /// Tests only probable edits and reports no commit, because the escape attempt may be discarded.
    Escape
  };

  /// Runs rounds on `state` until no candidate is left.
  void reduceToFixpoint(SearchState& state, Mode mode) {
    CandidateQueue queue(frontend_, test_, options_.concurrency, state.groupTesting);
    std::optional<CandidateGenerator> generator;
    generator.emplace(frontend_, options_, state.knowledge, state.snapshot, mode == Mode::Main);
    bool isCommitReported = true;
    bool isProbableResultReported = false;
    while (true) {
      queue.fillWindow(*state.snapshot, *generator);
      // The callbacks may be slow, so they run after `fillWindow` has submitted the next tests.
      if (!std::exchange(isCommitReported, true)) reportSnapshot(options_.onCommit, state, mode);
      if (generator->isExhausted() && !std::exchange(isProbableResultReported, true))
        reportSnapshot(options_.onProbableResult, state, mode);
      if (queue.empty()) return;

      auto results = queue.finishRound();
      isAborted_ = !results;
      if (isAborted_) return;
      std::vector<Candidate> improvements = recordRound(std::move(*results), *state.snapshot, *generator);
      if (improvements.empty()) continue;
      state.commitCandidate(improvements.front());
      generator.emplace(frontend_, options_, state.knowledge, state.snapshot, mode == Mode::Main);
      generator->scheduleMerge(std::move(improvements));
      isCommitReported = isProbableResultReported = false;
    }
  }

  static void reportSnapshot(const std::function<void(const TestCase&)>& callback, const SearchState& state,
                             Mode mode) {
    if (callback && mode == Mode::Main) callback(state.snapshot->testCase);
  }

  /// Passes `results` to `generator` and to `onResult`. Returns the interesting candidates that may replace `snapshot`,
  /// smallest first.
  std::vector<Candidate> recordRound(std::vector<CandidateQueue::TestedCandidate> results, const Snapshot& snapshot,
                                     CandidateGenerator& generator) const {
    std::multimap<TestCaseSize, Candidate*> improvementsBySize;
    for (auto& [candidate, isInteresting] : results) {
      generator.recordResult(candidate, isInteresting);
      if (!isInteresting) continue;
      // A candidate of an earlier snapshot may still be smaller than the current one.
      const TestCaseSize size = candidate.testCase.computeSize();
      const bool isImprovement = candidate.base.get() == &snapshot ||
                                 (requiresSizeDecrease(candidate.getGroup()) && size < snapshot.testCase.computeSize());
      if (isImprovement) improvementsBySize.emplace(size, &candidate);
    }
    for (const auto& [candidate, isInteresting] : results) {
      const bool isAccepted = !improvementsBySize.empty() && improvementsBySize.begin()->second == &candidate;
      const CandidateStatus statusIfInteresting = isAccepted ? CandidateStatus::Accepted : CandidateStatus::Stale;
      if (options_.onResult)
        options_.onResult(candidate, isInteresting ? statusIfInteresting : CandidateStatus::Uninteresting);
    }
    std::vector<Candidate> improvements;
    for (const auto& [size, candidate] : improvementsBySize) improvements.push_back(std::move(*candidate));
    return improvements;
  }

  /// Returns the valid candidates of `snapshot` that apply one size-increasing edit, such as inlining a function.
  std::deque<Candidate> buildGrowingCandidates(const std::shared_ptr<const Snapshot>& snapshot) const {
    constexpr int32_t minGrowthLimit = 30; // The minimum limit is the token count of a small function body.
    const int32_t growthLimit = std::max(minGrowthLimit, static_cast<int32_t>(snapshot->testCase.getTokenCount() / 4));
    const CandidateBuilder builder(frontend_, options_, snapshot);
    std::deque<Candidate> candidates;
    for (const uint16_t passIndex : options_.passes) {
      if (!getAllPasses()[passIndex].mayIncreaseSize) continue;
      for (Edit& edit : getEditsOrNone(frontend_.runPass(snapshot->testCase, snapshot->validation, passIndex, true))) {
        if (-edit.tokensRemoved > growthLimit) continue;
        const Opportunity opportunity(std::move(edit), snapshot->testCase);
        if (auto candidate = builder.buildExactCandidate(std::array{&opportunity}, true))
          candidates.push_back(std::move(*candidate));
      }
    }
    return candidates;
  }

  /// Tries each size-increasing edit, followed by `reduceToFixpoint`. If an attempt ends with fewer tokens than `state`
  /// has, replaces `state` and returns true.
  bool escapeLocalMinimum(SearchState& state) {
    std::deque<PendingTest> tests;
    for (auto candidates = buildGrowingCandidates(state.snapshot); !candidates.empty() && !isAborted_;
         candidates.pop_front()) {
      while (tests.size() < std::min<size_t>(candidates.size(), options_.concurrency.roundSize))
        tests.push_back(test_.startTest(candidates[tests.size()].testCase));
      const TestOutcome outcome = tests.front()();
      tests.pop_front();
      isAborted_ = outcome == TestOutcome::Aborted;
      if (outcome != TestOutcome::Interesting) continue;
      SearchState attempt = state;
      attempt.commitCandidate(candidates.front());
      reduceToFixpoint(attempt, Mode::Escape);
      if (isAborted_ || attempt.snapshot->testCase.getTokenCount() >= state.snapshot->testCase.getTokenCount())
        continue;
      state = std::move(attempt);
      reportSnapshot(options_.onCommit, state, Mode::Main);
      return true;
    }
    return false;
  }

  Frontend& frontend_;
  InterestingnessTest& test_;
  const SearchOptions& options_;
  bool isAborted_ = false;
};

} // namespace

SearchConcurrency SearchConcurrency::selectConcurrency(unsigned workerCount, bool hasSlowTests) {
  // With fast tests and fewer workers than these minimums, the barrier of a round and the extension of candidates cost
  // more time than they save.
  constexpr unsigned minWorkersForRounds = 4;
  constexpr unsigned minWorkersForExtension = 8;
  const bool usesRounds = hasSlowTests || workerCount >= minWorkersForRounds;
  return {.roundSize = usesRounds ? workerCount : 1,
          .windowSize = workerCount,
          .extendsCandidates = hasSlowTests || workerCount >= minWorkersForExtension};
}

std::optional<TestCase> searchMinimalTestCase(Frontend& frontend, InterestingnessTest& test,
                                              const SearchOptions& options, TestCase initialTestCase) {
  return Search(frontend, test, options).reduceTestCase(std::move(initialTestCase));
}

} // namespace clreduce
