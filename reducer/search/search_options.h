#pragma once

#include "reducer/search/candidate.h"

#include <functional>

namespace clreduce {

/// The concurrency parameters of the search. The search's result depends on these numbers, and not on the number of
/// workers or on the order in which tests finish.
struct SearchConcurrency {
  /// The number of outcomes that the search waits for before it plans again.
  unsigned roundSize = 1;
  unsigned windowSize = 1; ///< The maximum number of tests in flight. At least `roundSize`.
  /// If true, follow-up edits are added to candidates, which costs frontend time but reduces the number of rounds.
  bool extendsCandidates = false;

  /// Returns the concurrency that keeps `workerCount` workers busy. `hasSlowTests` is true if some tests take many
  /// times longer than others, such as the interesting tests of a hang.
  static SearchConcurrency selectConcurrency(unsigned workerCount, bool hasSlowTests);
};

/// The status of a candidate after its test.
enum class CandidateStatus : uint8_t {
  Uninteresting,
  Accepted, ///< The candidate was committed as the next snapshot.
  /// The candidate is interesting, but a smaller candidate was committed. Later candidates reuse its edits.
  Stale
};

struct SearchOptions {
  /// The indices of the enabled passes in `getAllPasses()`, sorted by group.
  std::vector<uint16_t> passes;
  /// The validation of the input, which limits the diagnostics of candidates. If unset, invalid candidates are tested.
  std::optional<ValidationResult> inputValidation{};
  /// False if the failure depends on a resource limit, since it becomes flaky when a number is tuned to that limit.
  bool allowsSmallDecrements = true;
  SearchConcurrency concurrency{};

  /// Called with the test case of each new snapshot.
  std::function<void(const TestCase&)> onCommit{};
  /// Called for each tested candidate, in the order of their creation.
  std::function<void(const Candidate&, CandidateStatus)> onResult{};
  /// Called with the current test case once it is probably the result: the tests of all remaining edits have started.
  /// The caller may start confirming the test case. A later `onCommit` invalidates the notification.
  std::function<void(const TestCase&)> onProbableResult{};
};

} // namespace clreduce
