#pragma once
// Repairs a module after any combination of edits, by removing dangling uses and unreachable blocks to a fixpoint.

#include "passes/spirv/ir/module.h"

namespace clreduce::spirv {

/// Returns an edit that applies `replacements` to `module` and repairs the result. The repair removes instructions that
/// use an undefined ID, adds missing terminators, and updates calls, function types and phis.
Edit repairModule(const Module& module, const std::vector<Replacement>& replacements);

} // namespace clreduce::spirv
