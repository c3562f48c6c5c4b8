// Template utilities that the passes for C++ for OpenCL share.
#pragma once

#include "passes/frontend/ast_index.h"

namespace clreduce {

/// Returns the non-dependent function definitions in `index`, including template instantiations, which
/// AstIndex::getNodes() omits.
std::vector<const clang::FunctionDecl*> findConcreteFunctions(const AstIndex& index);

/// Returns the span of `code` from the `<` at `opener` through its `>`, and the comma-separated elements in between.
/// Both are empty if `opener` is not a `<` with a separate matching `>` token.
std::pair<Span, std::vector<Span>> parseAngleBrackets(const TokenStream& code, uint32_t opener);

/// Returns the indices of the tokens of `code` in `range` that have the given `spelling`.
std::vector<uint32_t> findTokensBySpelling(const TokenStream& code, std::string_view spelling, Span range);

} // namespace clreduce
