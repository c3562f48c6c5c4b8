// Removes a function or a kernel, with its calls and the users of their results.
//
//   %f = OpFunction ... OpFunctionEnd; %r = OpFunctionCall %int %f  ->  (both removed)
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {

void removeFunctions(const Module& module, ModuleEditList& edits) {
  for (const InstructionIndex function : module.findInstructions(spv::OpFunction)) {
    ModuleEditBuilder builder(module);
    builder.remove(module.getEnclosingFunction(function));
    const auto isCall = [&](InstructionIndex user) { return module[user].opcode == spv::OpFunctionCall; };
    if (std::ranges::any_of(module.getUsers(module[function].result), isCall))
      builder.removeUsers(module[function].result);
    edits.addEdit(builder);
  }
}

} // namespace clreduce::spirv
