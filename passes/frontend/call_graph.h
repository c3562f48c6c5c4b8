// Call graph traversal with a worklist, directly on Clang's AST.
#pragma once

#include <clang/AST/Expr.h>

#include <vector>

namespace clreduce {

/// Returns the calls in the body of `root` and of each function that it calls, directly or not. Unlike AstIndex, this
/// includes calls in macros, headers and template instantiations.
std::vector<const clang::CallExpr*> findReachableCalls(const clang::FunctionDecl* root);

} // namespace clreduce
