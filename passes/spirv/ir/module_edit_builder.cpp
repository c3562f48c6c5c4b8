#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {

ModuleEditBuilder& ModuleEditBuilder::addReplacement(Span span, const std::vector<Instruction>& replacement,
                                                     bool isDependent) {
  std::string text;
  for (const Instruction& instruction : replacement)
    appendInstructionLine(text, instruction), addedInstructionCount_ += instruction.isAlias() ? 0 : 1;
  if (!text.empty()) text.pop_back();
  patch_.add(Replacement{.begin = module_.getToken(span.first).begin,
                         .end = module_.getToken(span.getLastIndex()).end,
                         .text = std::move(text),
                         .isDependent = isDependent});
  return *this;
}

ModuleEditBuilder& ModuleEditBuilder::removeUsers(Id id) {
  // A higher `maxRemovedIdCount` makes a long use chain take quadratic time. A lower limit underestimates what the edit
  // removes.
  constexpr size_t maxRemovedIdCount = 24;
  std::vector<Id> removedIds{id};
  for (size_t cursor = 0; cursor < std::min(removedIds.size(), maxRemovedIdCount); ++cursor) {
    for (const InstructionIndex user : module_.getUsers(removedIds[cursor])) {
      const Instruction& instruction = module_[user];
      if (instruction.isTerminator() ||
          (instruction.opcode == spv::OpEntryPoint && instruction[1] != removedIds[cursor]))
        continue; // `repairModule` updates this user instead of removing it.
      addReplacement(instruction.hasOpcode(spv::OpFunction, spv::OpFunctionParameter)
                         ? module_.getEnclosingFunction(user)
                         : Span::fromToken(user),
                     {}, true);
      if (instruction.result != 0 && removedIds.size() < maxRemovedIdCount &&
          !std::ranges::contains(removedIds, instruction.result))
        removedIds.push_back(instruction.result);
    }
  }
  return *this;
}

Edit ModuleEditBuilder::buildEdit() const {
  Edit edit{.replacements = patch_.getReplacements(), .kind = kind_, .tokensRemoved = -addedInstructionCount_};
  for (const Replacement& replacement : edit.replacements)
    edit.tokensRemoved +=
        static_cast<int32_t>(module_.findInstructionsInByteRange(replacement.begin, replacement.end).size());
  return edit;
}

void ModuleEditList::addEdit(const ModuleEditBuilder& builder, uint64_t seriesId, bool isSmallDecrement) {
  Edit edit = builder.buildEdit();
  edit.seriesId = seriesId;
  edit.isSmallDecrement = isSmallDecrement;
  if (!edit.replacements.empty()) edits.push_back(std::move(edit));
}

} // namespace clreduce::spirv
