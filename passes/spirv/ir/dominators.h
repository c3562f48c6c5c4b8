#pragma once
// Computes the dominator trees of a module with the iterative algorithm of Cooper, Harvey and Kennedy.

#include "passes/spirv/ir/module.h"

namespace clreduce::spirv {

/// The dominator trees of all functions of a module. A block is identified by the index of its OpLabel.
class DominatorTree {
public:
  explicit DominatorTree(const Module& module);

  /// Returns true if the instruction at index `first` strictly dominates the instruction at index `second`.
  bool dominates(InstructionIndex first, InstructionIndex second) const;
  /// Returns `block` and all blocks that it dominates.
  std::vector<InstructionIndex> getDominatedBlocks(InstructionIndex block) const;

private:
  const Module& module_;
  /// Maps each block other than an entry block to its immediate dominator.
  std::map<InstructionIndex, InstructionIndex> immediateDominators_;
  std::multimap<InstructionIndex, InstructionIndex> children_;
};

} // namespace clreduce::spirv
