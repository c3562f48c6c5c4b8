#include "passes/spirv/ir/dominators.h"

#include "passes/frontend/reachability.h"

namespace clreduce::spirv {

// SPIR-V orders each block after its dominators, so instruction indices can replace the algorithm's postorder numbers.
DominatorTree::DominatorTree(const Module& module) : module_(module) {
  const auto isProcessed = [&](InstructionIndex block) {
    return immediateDominators_.contains(block) || !module.getEnclosingBlock(block - 1);
  };
  const auto findCommonDominator = [&](InstructionIndex left, InstructionIndex right) {
    while (left != right && immediateDominators_.contains(std::max(left, right)))
      std::tie(left, right) = std::pair(std::min(left, right), immediateDominators_.at(std::max(left, right)));
    return std::min(left, right);
  };
  for (bool hasChanged = true; std::exchange(hasChanged, false);) {
    for (const InstructionIndex block : module.findInstructions(spv::OpLabel)) {
      InstructionIndex dominator = immediateDominators_.contains(block) ? immediateDominators_[block] : block;
      for (const InstructionIndex user : module.getUsers(module[block].result))
        if (const InstructionIndex predecessor = module.getEnclosingBlock(user).first;
            module[user].isBranch() && isProcessed(predecessor))
          dominator = dominator == block ? std::min(predecessor, block) : findCommonDominator(dominator, predecessor);
      if (dominator < block)
        hasChanged = std::exchange(immediateDominators_[block], dominator) != dominator || hasChanged;
    }
  }
  for (const auto& [block, dominator] : immediateDominators_) children_.emplace(dominator, block);
}

bool DominatorTree::dominates(InstructionIndex first, InstructionIndex second) const {
  const InstructionIndex firstBlock = module_.getEnclosingBlock(first).first;
  InstructionIndex block = module_.getEnclosingBlock(second).first;
  while (block > firstBlock && immediateDominators_.contains(block)) block = immediateDominators_.at(block);
  return block == firstBlock && first < second;
}

std::vector<InstructionIndex> DominatorTree::getDominatedBlocks(InstructionIndex block) const {
  const auto visitChildren = [&](InstructionIndex parent, const auto& enqueueNode) {
    for (auto [child, end] = children_.equal_range(parent); child != end; ++child) enqueueNode(child->second);
  };
  return findReachableNodes<InstructionIndex>({block}, visitChildren);
}

} // namespace clreduce::spirv
