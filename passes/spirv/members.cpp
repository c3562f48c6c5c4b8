// Removes a struct member and its accesses, and renumbers the accesses to later members.
//
//   %s = OpTypeStruct %int %float    ->  %s = OpTypeStruct %float
//   OpCompositeExtract %float %v 1   ->  OpCompositeExtract %float %v 0
#include "passes/spirv/ir/module_edit_builder.h"

namespace clreduce::spirv {
namespace {

/// Returns a replacement for the access at `index`, with the member index at `operandIndex` decremented. If that
/// operand is an ID, the replacement starts with a new constant.
std::vector<Instruction> decrementMemberIndex(const Module& module, InstructionIndex index, size_t operandIndex) {
  Instruction access = module[index];
  if (!access.operands[operandIndex].isId) return --access.operands[operandIndex].word, std::vector{access};
  Instruction indexConstant = module.getDefinition(access[operandIndex]);
  access.operands[operandIndex].word = indexConstant.result =
      module.getIdBound() + index; // The new ID is unique to this access.
  --indexConstant.operands[0].word;
  return {indexConstant, access};
}

} // namespace

void removeStructMembers(const Module& module, ModuleEditList& edits) {
  std::map<Id, std::vector<std::pair<InstructionIndex, size_t>>> accesses;
  for (const InstructionIndex index : module.getIndices())
    for (const auto& [type, operandIndex] : module.getAccessPath(module[index]))
      accesses[type].emplace_back(index, operandIndex);
  for (const InstructionIndex index : module.findInstructions(spv::OpTypeStruct)) {
    const Id type = module[index].result;
    for (uint32_t memberIndex = 0; memberIndex < module[index].operands.size(); ++memberIndex) {
      ModuleEditBuilder builder(module, EditKind::Replace);
      builder.replace(index, module[index].copyWithoutOperands(memberIndex));
      for (const InstructionIndex user : module.getUsers(type))
        if (module[user].hasOpcode(spv::OpConstantComposite, spv::OpSpecConstantComposite, spv::OpCompositeConstruct))
          builder.replace(user, module[user].copyWithoutOperands(memberIndex));
      for (const InstructionIndex annotation : module.getAnnotations(type))
        if (module[annotation].hasOpcode(spv::OpMemberName, spv::OpMemberDecorate) &&
            module[annotation][1] >= memberIndex)
          builder.remove(annotation);
      for (const auto& [access, operandIndex] : accesses[type]) {
        if (module.getMemberIndex(module[access], operandIndex) == memberIndex) builder.remove(access);
        if (module.getMemberIndex(module[access], operandIndex) > memberIndex)
          builder.replace(access, decrementMemberIndex(module, access, operandIndex));
      }
      edits.addEdit(builder);
    }
  }
}

} // namespace clreduce::spirv
