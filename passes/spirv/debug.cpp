// Removes one debug instruction that has no result, or the file and source text of an OpSource.
//
//   OpName %1 "sum"                    ->  (removed)
//   OpSource OpenCL_C 120 %file "..."  ->  OpSource OpenCL_C 120
#include "passes/spirv/ir/module_edit_builder.h"

namespace clreduce::spirv {

void removeDebugInstructions(const Module& module, ModuleEditList& edits) {
  for (const InstructionIndex index : module.getIndices()) {
    if (!module.isDebugInformation(index) || module[index].result != 0) continue;
    edits.addEdit(ModuleEditBuilder(module).remove(index));
    if (module[index].opcode == spv::OpSource && module[index].operands.size() > 2)
      edits.addEdit(
          ModuleEditBuilder(module, EditKind::Replace).replace(index, module[index].copyWithoutOperands(2, SIZE_MAX)));
  }
}

} // namespace clreduce::spirv
