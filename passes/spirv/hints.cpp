// Removes memory operands such as an alignment, a variable's initialiser, or a function control mask.
//
//   %v = OpLoad %int %p Aligned 4  ->  %v = OpLoad %int %p
#include "passes/spirv/ir/module_edit_builder.h"

namespace clreduce::spirv {

void removeHints(const Module& module, ModuleEditList& edits) {
  const auto addEdit = [&](InstructionIndex index, const Instruction& simplified) {
    if (simplified != module[index])
      edits.addEdit(ModuleEditBuilder(module, EditKind::Cleanup).replace(index, simplified));
  };
  for (const InstructionIndex index : module.findInstructions(spv::OpLoad))
    addEdit(index, module[index].copyWithoutOperands(1, SIZE_MAX));
  for (const InstructionIndex index : module.findInstructions(spv::OpStore, spv::OpCopyMemory))
    addEdit(index, module[index].copyWithoutOperands(2, SIZE_MAX));
  for (const InstructionIndex index : module.findInstructions(spv::OpCopyMemorySized))
    addEdit(index, module[index].copyWithoutOperands(3, SIZE_MAX));
  for (const InstructionIndex index : module.findInstructions(spv::OpVariable))
    if (module[index][0] != spv::StorageClassUniformConstant) addEdit(index, module[index].copyWithoutOperands(1));
  for (const InstructionIndex index : module.findInstructions(spv::OpFunction)) {
    Instruction simplified = module[index];
    simplified.operands[0].word = spv::FunctionControlMaskNone;
    addEdit(index, simplified);
  }
}

} // namespace clreduce::spirv
