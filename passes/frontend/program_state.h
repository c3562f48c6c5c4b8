// Detects kernels whose behaviour depends on earlier launches, by reverse reachability from mutable global variables.
#pragma once

#include "passes/frontend/ast_index.h"

namespace clreduce {

/// Returns true if `kernel`, or a function that it calls, uses a program-scope or static variable that a launch can
/// modify. Such a variable keeps its value between the launches of a program. `index` must contain `kernel`.
bool usesProgramState(const AstIndex& index, const clang::FunctionDecl* kernel);

} // namespace clreduce
