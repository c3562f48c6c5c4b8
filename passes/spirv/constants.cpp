// Replaces a constant with a smaller value. If it is an array length, constants of that array type are truncated.
//
//   %n = OpConstant %int 100  ->  %n = OpConstant %int 50
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>
#include <set>

namespace clreduce::spirv {

void reduceConstants(const Module& module, ModuleEditList& edits) {
  for (const InstructionIndex index : module.findInstructions(spv::OpConstant)) {
    const Instruction& constant = module[index];
    std::vector<Id> arrayTypes;
    for (const InstructionIndex user : module.getUsers(constant.result))
      if (module[user].opcode == spv::OpTypeArray) arrayTypes.push_back(module[user].result);
    if (arrayTypes.empty() && module.isStructuralConstant(constant.result)) continue;
    // An opaque instruction may accept only certain values, as for a scope.
    if (std::ranges::any_of(module.getUsers(constant.result),
                            [&](InstructionIndex user) { return module[user].isOpaque; }))
      continue;
    const uint32_t currentValue = constant[0];
    const bool isSingleWordInteger = module.getDefinition(constant.type).opcode == spv::OpTypeInt && constant[1] == 0;
    std::set<uint32_t> smallerValues{arrayTypes.empty() ? 0U : 1U};
    if (isSingleWordInteger)
      smallerValues.insert(
          {1, std::max(currentValue / 2, 1U), currentValue - currentValue / 4, std::max(currentValue, 2U) - 1});
    for (const uint32_t value : smallerValues) {
      if (value >= currentValue && constant[1] == 0) continue;
      Instruction reduced = constant;
      std::ranges::fill(reduced.operands, Operand{});
      reduced.operands[0].word = value;
      ModuleEditBuilder builder(module, EditKind::Replace);
      for (const Id arrayType : arrayTypes)
        for (const InstructionIndex user : module.getUsers(arrayType))
          if (module[user].opcode == spv::OpConstantComposite)
            builder.replace(user, module[user].copyWithoutOperands(value, SIZE_MAX));
      edits.addEdit(builder.replace(index, reduced), constant.result, value > 16 && value > currentValue / 2);
    }
  }
}

} // namespace clreduce::spirv
