// Removes all debug information of a module in one edit.
//
//   OpSource ...; OpName %1 "sum"; OpLine %file 3 1  ->  (all removed)
#include "passes/spirv/ir/module_edit_builder.h"

namespace clreduce::spirv {

void stripDebugInformation(const Module& module, ModuleEditList& edits) {
  ModuleEditBuilder builder(module, EditKind::Cleanup);
  for (const InstructionIndex index : module.getIndices())
    if (module.isDebugInformation(index)) builder.remove(index);
  edits.addEdit(builder);
}

} // namespace clreduce::spirv
