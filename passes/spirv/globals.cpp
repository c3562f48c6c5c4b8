// Removes a global variable, a constant or a type, with its transitive users.
//
//   %g = OpVariable %ptr CrossWorkgroup; %v = OpLoad %int %g  ->  (both removed)
#include "passes/spirv/ir/module_edit_builder.h"

namespace clreduce::spirv {

void removeGlobals(const Module& module, ModuleEditList& edits) {
  for (const InstructionIndex index : module.getIndices())
    if (module[index].result != 0 && !module.getEnclosingFunction(index))
      edits.addEdit(ModuleEditBuilder(module).remove(index).removeUsers(module[index].result));
}

} // namespace clreduce::spirv
