// The search for a minimal interesting test case: greedy descent in rounds over immutable snapshots.
//
// Each round plans candidates from the current snapshot with a Bayesian model of the tokens that the failure requires,
// tests them concurrently, and commits the smallest interesting candidate. The edits of the other interesting
// candidates are merged into the next round. At a fixpoint, the search tries size-increasing edits to escape the local
// minimum.
//
// Outcomes are consumed in the order of their candidates, and no decision depends on timing. So the same outcomes give
// the same result, and a resumed run can replay an earlier one.
#pragma once

#include "passes/frontend/frontend.h"
#include "reducer/search/interestingness_test.h"
#include "reducer/search/search_options.h"

namespace clreduce {

/// Reduces `initialTestCase`, which must be interesting under `test`, with the passes of `frontend` that `options`
/// select. Returns a test case on which no single edit is interesting, or `std::nullopt` if `test` aborts the search.
std::optional<TestCase> searchMinimalTestCase(Frontend& frontend, InterestingnessTest& test,
                                              const SearchOptions& options, TestCase initialTestCase);

} // namespace clreduce
