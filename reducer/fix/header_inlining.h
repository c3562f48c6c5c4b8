// Inlines patched headers into a source, so that `clreduce exec` can apply a workaround without modifying files.
#pragma once

#include "oracle/header_lookup.h"
#include "passes/frontend/test_case.h"

namespace clreduce {

/// Returns the source `unit` of `patched` with each `#include` of a patched header replaced by the header's text. The
/// driver would otherwise read the unpatched files. Macros, conditionals and other includes are left for the driver to
/// evaluate.
///
/// `lookups` are the header lookups of `unit`. Returns `std::nullopt` if a `__has_include` depends on the directory of
/// an inlined header.
std::optional<std::string> inlinePatchedHeaders(const TestCase& patched, const TestCase::Part& unit,
                                                const std::vector<HeaderLookup>& lookups);

} // namespace clreduce
