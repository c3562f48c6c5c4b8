#include "passes/spirv/ir/module.h"

#include <algorithm>

namespace clreduce::spirv {

Module::Module(TestCase testCase)
    : testCase_(std::move(testCase)),
      instructions_(parseInstructionLines(testCase_.getContent(testCase_.getParts().front()))),
      firstToken_(testCase_.getParts().front().tokens.first), enclosingFunctions_(instructions_.size()),
      enclosingBlocks_(instructions_.size()) {
  Id maxId = 0;
  for (const Instruction& instruction : instructions_) {
    maxId = std::max(maxId, instruction.result);
    instruction.forEachUse([&](Id used) { maxId = std::max(maxId, used); });
  }
  definitionIndices_.resize(maxId + 1), users_.resize(maxId + 1), annotations_.resize(maxId + 1);
  InstructionIndex function = 0;
  InstructionIndex block = 0;
  for (const InstructionIndex index : getIndices()) {
    const Instruction& instruction = instructions_[index];
    if (instruction.result != 0) definitionIndices_[instruction.result] = index;
    instruction.forEachUse([&](Id used) {
      auto& references = instruction.isAnnotation() && used == instruction[0] ? annotations_[used] : users_[used];
      if (references.empty() || references.back() != index) references.push_back(index);
    });
    if (instruction.opcode == spv::OpFunction) function = index;
    if (instruction.opcode == spv::OpLabel) block = index;
    if (instruction.opcode == spv::OpFunctionEnd)
      std::fill(&enclosingFunctions_[function], &enclosingFunctions_[index] + 1, Span{function, index + 1});
    if (instruction.isTerminator())
      std::fill(&enclosingBlocks_[block], &enclosingBlocks_[index] + 1, Span{block, index + 1});
  }
}

const Instruction& Module::getDefinition(Id id) const {
  static const Instruction undefinedInstruction;
  return id < getIdBound() && definitionIndices_[id] ? instructions_[*definitionIndices_[id]] : undefinedInstruction;
}

std::vector<InstructionIndex> Module::getParameters(InstructionIndex function) const {
  std::vector<InstructionIndex> parameters;
  for (InstructionIndex index = function; index < getEnclosingFunction(function).end && !getEnclosingBlock(index);
       ++index)
    if (instructions_[index].opcode == spv::OpFunctionParameter) parameters.push_back(index);
  return parameters;
}

Id Module::findVoidType() const {
  const auto found = std::ranges::find(instructions_, spv::OpTypeVoid, &Instruction::opcode);
  return found != instructions_.end() ? found->result : 0;
}

bool Module::isDebugInformation(InstructionIndex index) const {
  const Instruction& instruction = instructions_[index];
  const Instruction& instructionSet =
      instruction.opcode == spv::OpExtInst ? getDefinition(instruction[0]) : instruction;
  if (instructionSet.opcode == spv::OpExtInstImport) return instructionSet.getString(0).contains("ebug");
  return (instruction.opcode >= spv::OpSourceContinued && instruction.opcode <= spv::OpLine) ||
         instruction.hasOpcode(spv::OpNoLine, spv::OpModuleProcessed);
}

uint32_t Module::getMemberIndex(const Instruction& access, size_t operandIndex) const {
  return access.operands[operandIndex].isId ? getDefinition(access[operandIndex])[0] : access[operandIndex];
}

std::vector<std::pair<Id, size_t>> Module::getAccessPath(const Instruction& access) const {
  const bool hasElement = access.hasOpcode(spv::OpPtrAccessChain, spv::OpInBoundsPtrAccessChain);
  Id type = 0;
  if (hasElement || access.hasOpcode(spv::OpAccessChain, spv::OpInBoundsAccessChain)) type = getValueType(access[0])[1];
  if (access.opcode == spv::OpCompositeExtract) type = getDefinition(access[0]).type;
  if (access.opcode == spv::OpCompositeInsert) type = access.type;
  std::vector<std::pair<Id, size_t>> steps;
  for (size_t operandIndex = hasElement || access.opcode == spv::OpCompositeInsert ? 2 : 1;
       type != 0 && operandIndex < access.operands.size(); ++operandIndex) {
    steps.emplace_back(type, operandIndex);
    type =
        getDefinition(type)[getDefinition(type).opcode == spv::OpTypeStruct ? getMemberIndex(access, operandIndex) : 0];
  }
  return steps;
}

bool Module::isStructuralConstant(Id constant) const {
  return std::ranges::any_of(getUsers(constant), [&](InstructionIndex user) {
    const Instruction& instruction = instructions_[user];
    return instruction.opcode == spv::OpTypeArray ||
           std::ranges::any_of(getAccessPath(instruction), [&](const auto& step) {
             return getDefinition(step.first).opcode == spv::OpTypeStruct &&
                    instruction.operands[step.second] == makeIdOperand(constant);
           });
  });
}

Span Module::findInstructionsInByteRange(uint32_t begin, uint32_t end) const {
  const Span tokens = testCase_.findTokensInRange(begin, end);
  return tokens.first >= firstToken_ ? Span{tokens.first - firstToken_, tokens.end - firstToken_} : Span{};
}

} // namespace clreduce::spirv
