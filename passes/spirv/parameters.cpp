// Removes a parameter and the corresponding call arguments. Uses of the parameter become a null constant.
//
//   %p = OpFunctionParameter %int  ->  %p = OpConstantNull %int
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {

void removeParameters(const Module& module, ModuleEditList& edits) {
  std::map<std::pair<Id, size_t>, std::vector<InstructionIndex>> parametersByTypeAndIndex;
  const auto addEdit = [&](const std::vector<InstructionIndex>& parameters) {
    const bool isUsed = std::ranges::any_of(
        parameters, [&](InstructionIndex parameter) { return !module.getUsers(module[parameter].result).empty(); });
    ModuleEditBuilder builder(module, isUsed ? EditKind::Replace : EditKind::Cleanup);
    for (const InstructionIndex parameter : parameters) {
      const Instruction& instruction = module[parameter];
      module.getUsers(instruction.result).empty()
          ? builder.remove(parameter)
          : builder.replace(parameter, {spv::OpConstantNull, instruction.type, instruction.result});
    }
    edits.addEdit(builder);
  };
  for (const InstructionIndex function : module.findInstructions(spv::OpFunction)) {
    if (!module.hasBody(function)) continue;
    for (size_t parameterIndex = 0; const InstructionIndex parameter : module.getParameters(function)) {
      addEdit({parameter});
      parametersByTypeAndIndex[{module[function][1], parameterIndex++}].push_back(parameter);
    }
  }
  // Also remove the parameter from all functions of one type together. Removing it from only one of them adds a
  // function type, so the module does not shrink.
  for (const auto& [type, parameters] : parametersByTypeAndIndex)
    if (parameters.size() > 1) addEdit(parameters);
}

} // namespace clreduce::spirv
