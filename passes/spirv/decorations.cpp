// Removes a decoration or an execution mode. Keeps import linkage and BuiltIn decorations, which identify their target.
//
//   OpDecorate %p Alignment 4  ->  (removed)
#include "passes/spirv/ir/module_edit_builder.h"

namespace clreduce::spirv {

void removeDecorations(const Module& module, ModuleEditList& edits) {
  for (const InstructionIndex index : module.getIndices()) {
    const Instruction& instruction = module[index];
    const bool identifiesTarget = instruction.isImportDecoration() ||
                                  (instruction.opcode == spv::OpDecorate && instruction[1] == spv::DecorationBuiltIn);
    if (instruction.isAnnotation() && !module.isDebugInformation(index) && !identifiesTarget)
      edits.addEdit(ModuleEditBuilder(module, EditKind::Cleanup).remove(index));
  }
}

} // namespace clreduce::spirv
