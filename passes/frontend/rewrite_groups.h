// Collects, merges and applies rewrites, the semantics-preserving edits that the workaround passes generate.
#pragma once

#include "passes/frontend/frontend.h"

#include <span>

namespace clreduce {

/// Returns the replacements of `rewrites` in ascending order of offset. Skips a rewrite that overlaps an earlier one,
/// and emits each shared definition once.
std::vector<Replacement> mergeRewrites(std::span<const Edit> rewrites);
/// Returns `testCase` with the merged `rewrites` applied.
TestCase applyRewrites(const TestCase& testCase, std::span<const Edit> rewrites);

/// Rewrites grouped by pass index and series ID. The map order is the order of preference.
using RewriteGroups = std::map<std::pair<uint16_t, uint64_t>, std::vector<Edit>>;
/// Returns the rewrites of `testCase` that `frontend` generates for the workaround passes among `passes`. `validation`
/// is the validation result of `testCase`.
RewriteGroups collectRewrites(Frontend& frontend, const TestCase& testCase, const ValidationResult& validation,
                              std::span<const uint16_t> passes);

} // namespace clreduce
