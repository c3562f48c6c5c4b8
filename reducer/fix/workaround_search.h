// Searches for a small set of semantics-preserving rewrites that avoids a compiler failure.
//
// The search first finds the rewrites that make the reduced test case pass. It applies each at all matching sites of
// the original, and then minimizes the sites by delta debugging. If the rewritten original still fails, that failure is
// reduced and the search repeats. Changes to the build options are tried last.
#pragma once

#include "reducer/fix/rewrite_planner.h"
#include "reducer/interestingness/test_runner.h"

namespace clreduce {

/// A source patch, a change of build options, or both.
struct Workaround {
  std::vector<std::string> rewrites; ///< The names of the applied rewrites.
  SourcePatch::Result source;
  /// The complete list of build options, or `std::nullopt` if the options are unchanged.
  std::optional<std::vector<std::string>> options{};
  TestCase preprocessed{}; ///< The patched test case after preprocessing.
};

/// Finds a small set of rewrites with which the original passes every stage.
class WorkaroundSearch {
public:
  /// A reduced test case, with the configuration and the signature of its failure.
  struct Bug {
    TestCase reduced;
    TestConfig config;
    std::string signature;
  };
  struct Callbacks {
    /// Reduces a rewritten original that still fails. Returns `std::nullopt` if that yields no new reduced test case.
    std::function<std::optional<Bug>(const TestCase&)> reduceRemainingFailure;
    /// Makes the final decision on a workaround that builds. Returns false to reject it.
    std::function<bool(const Workaround&)> acceptWorkaround;
  };

  /// `testRunner` runs a test case through every stage. `originalCase` is the input, including its launch if the
  /// failure requires one. `passes` are the enabled passes, and `comment` is inserted above the changes in the patch.
  WorkaroundSearch(FrontendClient& frontend, TestRunner& testRunner, const TestCase& originalCase,
                   std::vector<uint16_t> passes, std::string comment);
  /// Returns a workaround for `bug` and for any further bugs that it masks, or `std::nullopt` if none is found.
  /// `callbacks` reduce further failures and approve the result.
  std::optional<Workaround> runSearch(Bug bug, const Callbacks& callbacks);

private:
  /// The result of creating and testing a patch.
  struct PatchOutcome {
    std::optional<Workaround> workaround{}; ///< The workaround, if the patched files pass and are accepted.
    /// The failure signature, if the compiler fails on the patched files.
    std::optional<std::string> failureSignature{};
  };
  struct TestedAttempt {
    RewriteAttempt attempt;
    ExecutionResult result;
  };

  std::vector<RewriteKey> findEffectiveRewrites(const Bug& bug);
  ExecutionResult runTestCase(TestCase testCase, RunOverrides overrides = {});
  void testAttempts(const std::vector<RewriteKey>& keys, bool matchesAnyShape,
                    const std::function<bool(TestedAttempt)>& consume);
  RewriteSites minimizeSites(RewriteSites sites, const Edit& pruning);
  PatchOutcome buildWorkaround(const RewriteSites& sites, const std::optional<std::vector<std::string>>& options,
                               const Callbacks& callbacks);
  PatchOutcome verifyWorkaround(Workaround workaround, const std::vector<Edit>& edits, const Callbacks& callbacks);
  std::optional<std::vector<std::string>> preserveOptionMacros(std::vector<std::string> options);
  std::optional<Workaround> tryRewrites(const std::vector<RewriteKey>& keys, bool matchesAnyShape,
                                        const std::string& signature, const Callbacks& callbacks);
  std::optional<Workaround> tryOptionChanges(const Callbacks& callbacks);

  FrontendClient& frontend_;
  TestRunner& testRunner_;
  const TestCase& originalCase_;
  std::vector<uint16_t> passes_;
  std::string comment_;
  TestCase preprocessed_;
  SourcePatch patch_;
  RewritePlanner planner_;
  std::optional<RewriteAttempt>
      attemptWithNewFailure_;             ///< The first complete attempt that failed with a different signature.
  std::set<uint64_t> testedFingerprints_; ///< The fingerprints of the candidates already tested.
};

} // namespace clreduce
