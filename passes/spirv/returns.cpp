// Changes a function's return type to void if no caller uses the result.
//
//   %f = OpFunction %int ... OpReturnValue %v  ->  %f = OpFunction %void ... OpReturn
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {

void changeReturnTypesToVoid(const Module& module, ModuleEditList& edits) {
  const Id voidTypeId = module.findVoidType();
  for (const InstructionIndex function : module.findInstructions(spv::OpFunction)) {
    const auto& calls = module.getUsers(module[function].result);
    const auto isResultUsed = [&](InstructionIndex call) { return !module.getUsers(module[call].result).empty(); };
    if (voidTypeId == 0 || module[function].type == voidTypeId || !module.hasBody(function) ||
        std::ranges::any_of(calls, isResultUsed))
      continue;
    ModuleEditBuilder builder(module, EditKind::Rewrite);
    const auto makeVoid = [&](InstructionIndex index) {
      builder.replace(index, {module[index].opcode, voidTypeId, module[index].result, module[index].operands});
    };
    makeVoid(function);
    std::ranges::for_each(calls, makeVoid);
    edits.addEdit(builder);
  }
}

} // namespace clreduce::spirv
