// Removes an instruction of a basic block, with its transitive users. Keeps labels, terminators and branch conditions.
//
//   %s = OpIAdd %int %a %b; OpStore %p %s  ->  (both removed)
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {

void removeInstructions(const Module& module, ModuleEditList& edits) {
  const auto isBranch = [&](InstructionIndex user) { return module[user].isBranch(); };
  for (const InstructionIndex index : module.getIndices()) {
    const Instruction& instruction = module[index];
    if (!module.getEnclosingBlock(index) || instruction.opcode == spv::OpLabel || instruction.isTerminator()) continue;
    if (std::ranges::none_of(module.getUsers(instruction.result), isBranch))
      edits.addEdit(ModuleEditBuilder(module).remove(index).removeUsers(instruction.result));
  }
}

} // namespace clreduce::spirv
