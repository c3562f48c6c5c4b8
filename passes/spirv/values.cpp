// Replaces a value with a null constant, one of its operands, or an earlier value of the same type.
//
//   %s = OpIAdd %int %a %b; OpStore %p %s  ->  OpStore %p %a
#include "passes/spirv/ir/module_edit_builder.h"

#include <set>

namespace clreduce::spirv {
namespace {

bool hasNullConstant(const Instruction& type) {
  return type.hasOpcode(spv::OpTypeBool, spv::OpTypeInt, spv::OpTypeFloat, spv::OpTypeVector, spv::OpTypeArray,
                        spv::OpTypeStruct, spv::OpTypePointer, spv::OpTypeEvent);
}

/// Adds the edits that replace the result of the instruction at `index`. `replacementIds` are earlier values to try in
/// addition to its operands.
void addValueReplacements(const Module& module, InstructionIndex index, std::set<Id> replacementIds,
                          ModuleEditList& edits) {
  const Instruction& instruction = module[index];
  const bool isLocal = static_cast<bool>(module.getEnclosingFunction(index));
  const bool isIrreplaceable =
      isLocal ? instruction.opcode == spv::OpFunctionParameter
              : instruction.opcode == spv::OpVariable || module.isStructuralConstant(instruction.result);
  if (isIrreplaceable || module.getUsers(instruction.result).empty()) return;
  const bool operandsDominateResult = instruction.opcode != spv::OpPhi || instruction.operands.size() == 2;
  for (const Operand& operand : instruction.operands)
    if (operand.isId && operandsDominateResult && module.getDefinition(operand.word).opcode != spv::OpFunction)
      replacementIds.insert(operand.word);
  for (const Id replacementId : replacementIds)
    if (module.getDefinition(replacementId).type == instruction.type)
      edits.addEdit(ModuleEditBuilder(module, EditKind::Replace).replaceAllUses(index, replacementId));
  if (!instruction.operands.empty() && instruction.opcode != spv::OpConstant &&
      (isLocal || module.getAnnotations(instruction.result).empty()))
    edits.addEdit(ModuleEditBuilder(module, EditKind::Replace)
                      .replace(index, {spv::OpConstantNull, instruction.type, instruction.result}));
}

} // namespace

void replaceValues(const Module& module, ModuleEditList& edits) {
  std::map<Id, Id> firstGlobals; // Maps a type to its first global value.
  std::map<Id, Id> latestValues; // Maps a type to its latest value, and a pointer to its last stored value.
  for (const InstructionIndex index : module.getIndices()) {
    const Instruction& instruction = module[index];
    if (instruction.opcode == spv::OpFunction ||
        (instruction.opcode == spv::OpLabel && module.getEnclosingBlock(index - 1)))
      latestValues.clear();
    if (instruction.opcode == spv::OpStore) latestValues[instruction[0]] = instruction[1];
    if (instruction.opcode == spv::OpFunction || !hasNullConstant(module.getDefinition(instruction.type)) ||
        module.isDebugInformation(index))
      continue;
    addValueReplacements(module, index,
                         {firstGlobals[instruction.type], latestValues[instruction.type],
                          instruction.opcode == spv::OpLoad ? latestValues[instruction[0]] : 0},
                         edits);
    if (module.getEnclosingFunction(index))
      latestValues[instruction.type] = instruction.result;
    else if (firstGlobals[instruction.type] == 0)
      firstGlobals[instruction.type] = instruction.result;
  }
}

} // namespace clreduce::spirv
