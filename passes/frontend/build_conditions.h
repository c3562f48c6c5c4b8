// Computes the build configurations in which a rewrite is valid, by backward slicing from its dependencies.
#pragma once

#include "passes/frontend/dialect.h"
#include "passes/frontend/token_stream.h"

namespace clreduce {

/// Returns the conditions under which a build of `source`, parsed in `dialect`, satisfies the dependencies of all
/// `rewrites`. Each element of `rewrites` lists the dependencies of one rewrite, with token indices of the preprocessed
/// source.
BuildConditions findBuildConditions(const TokenStream& source, const Dialect& dialect,
                                    const std::vector<std::vector<Dependency>>& rewrites);

} // namespace clreduce
