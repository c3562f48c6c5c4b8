// Removes a basic block and all blocks that it dominates. Branches to them are repaired afterwards.
//
//   OpBranchConditional %c %a %b  ->  OpBranch %b    (block %a is removed)
#include "passes/spirv/ir/dominators.h"
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {

void removeBlocks(const Module& module, ModuleEditList& edits) {
  const DominatorTree dominators(module);
  for (const InstructionIndex label : module.findInstructions(spv::OpLabel)) {
    if (!module.getEnclosingBlock(label - 1)) continue;
    std::vector<InstructionIndex> dominatedBlocks = dominators.getDominatedBlocks(label);
    std::ranges::sort(dominatedBlocks);
    ModuleEditBuilder builder(module);
    Span contiguousBlocks{label, label};
    for (const InstructionIndex block : dominatedBlocks) {
      if (block != contiguousBlocks.end) builder.remove(std::exchange(contiguousBlocks, {block, block}));
      contiguousBlocks.end = std::max(module.getEnclosingBlock(block).end, block + 1);
    }
    edits.addEdit(builder.remove(contiguousBlocks));
  }
}

} // namespace clreduce::spirv
