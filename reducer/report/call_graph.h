// A syntax-unaware call graph: a declaration calls each function whose name it contains.
#pragma once

#include "passes/frontend/top_level_declarations.h"

namespace clreduce {

/// Returns `functionNames` and the names of their transitive callers among `declarations`, which are those of
/// `preprocessed`. The empty name represents all declarations that are not functions.
std::set<std::string_view> addTransitiveCallers(std::set<std::string_view> functionNames, const TestCase& preprocessed,
                                                const TopLevelDeclarations& declarations);

} // namespace clreduce
