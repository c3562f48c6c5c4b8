// Statement replication, for compile times that are exponential in the number of copies of one statement.
//
// The search stalls close to its timeout, because every deletion makes the compile slightly faster. So it reduces a
// test case with one copy, and tests each candidate with many copies. Each compile then either finishes quickly or
// times out.
#pragma once

#include "passes/frontend/frontend_client.h"
#include "reducer/search/interestingness_test.h"

#include <functional>

namespace clreduce {

/// Replicates a statement whose number of copies makes the compile time grow exponentially.
class StatementReplicator {
public:
  /// The number of copies that a candidate is tested with. With fewer copies, an exponential compile might finish
  /// within the timeout, and more copies would slow down the other compiles.
  static constexpr unsigned maxCopyCount = 32;
  /// Returns the compile time of a test case in seconds, or std::nullopt if it exceeds `timeoutSeconds`.
  using CompileTimer = std::function<std::optional<double>(const TestCase&, double timeoutSeconds)>;

  /// Returns a replicator for a statement of `slowTestCase` that makes the compile time grow exponentially, or
  /// std::nullopt if none is found. `measureCompileTime` must finish on `slowTestCase` within `timeoutSeconds`. Slower
  /// growth is ignored as a false positive, because the compile time of every compiler grows with the size of the
  /// source.
  static std::optional<StatementReplicator> findExponentialStatement(FrontendClient& frontend,
                                                                     const TestCase& slowTestCase,
                                                                     double timeoutSeconds,
                                                                     const CompileTimer& measureCompileTime);
  /// Returns `testCase` with `copyCount` additional copies of the statement, or unchanged if it no longer contains the
  /// statement.
  TestCase replicateStatement(const TestCase& testCase, unsigned copyCount = maxCopyCount) const;

private:
  StatementReplicator(FrontendClient& frontend, uint32_t firstTokenId)
      : frontend_(&frontend), firstTokenId_(firstTokenId) {}

  FrontendClient* frontend_;
  /// The ID of the statement's first token, which identifies the statement across edits.
  uint32_t firstTokenId_;
};

/// Replicates the statement in each candidate, and forwards the candidate to an inner predicate.
class ReplicatingPredicate : public InterestingnessTest {
public:
  ReplicatingPredicate(InterestingnessTest& inner, const StatementReplicator& replicator)
      : inner_(inner), replicator_(replicator) {}
  PendingTest startTest(const TestCase& candidate) override {
    return inner_.startTest(replicator_.replicateStatement(candidate));
  }

private:
  InterestingnessTest& inner_;
  const StatementReplicator& replicator_;
};

} // namespace clreduce
