// Extracts from the AST what a host program needs to launch each kernel: parameter layouts and work dimensions.
#pragma once

#include "common/launch.h"
#include "passes/frontend/ast_index.h"

namespace clreduce {

/// Returns the signature of each valid kernel definition in `index`.
std::vector<Kernel> getKernelSignatures(const AstIndex& index);

} // namespace clreduce
