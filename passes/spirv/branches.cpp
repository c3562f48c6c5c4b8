// Replaces a conditional branch or a switch with a branch to one of its targets, or merges two blocks.
//
//   OpBranchConditional %c %a %b  ->  OpBranch %a
//   OpBranch %a; %a = OpLabel     ->  (both removed)
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>
#include <set>

namespace clreduce::spirv {

void simplifyBranches(const Module& module, ModuleEditList& edits) {
  const auto isBranch = [&](InstructionIndex user) { return module[user].isBranch(); };
  for (const InstructionIndex index : module.findInstructions(spv::OpBranchConditional, spv::OpSwitch))
    for (const Id target : module[index].getBranchTargets() | std::ranges::to<std::set>())
      edits.addEdit(ModuleEditBuilder(module, EditKind::Replace)
                        .replace(index, {.opcode = spv::OpBranch, .operands = {makeIdOperand(target)}}));
  for (const InstructionIndex index : module.findInstructions(spv::OpBranch)) {
    const InstructionIndex currentLabel = module.getEnclosingBlock(index).first;
    const InstructionIndex targetLabel = module.getDefinitionIndex(module[index][0]);
    if (module[targetLabel + 1].opcode == spv::OpPhi || targetLabel == currentLabel) continue;
    if (targetLabel == index + 1 && std::ranges::count_if(module.getUsers(module[targetLabel].result), isBranch) == 1)
      edits.addEdit(ModuleEditBuilder(module, EditKind::Cleanup)
                        .remove(index)
                        .replaceAllUses(targetLabel, module[currentLabel].result));
    else if (currentLabel + 1 == index && module.getEnclosingBlock(currentLabel - 1))
      edits.addEdit(ModuleEditBuilder(module, EditKind::Cleanup)
                        .remove(index)
                        .replaceAllUses(currentLabel, module[targetLabel].result));
  }
}

} // namespace clreduce::spirv
