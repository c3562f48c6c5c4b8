// Replaces each user-defined name or string with a short generated one. Equal strings get equal replacements.
//
//   OpEntryPoint Kernel %1 "blur_rows"  ->  OpEntryPoint Kernel %1 "a"
#include "passes/spirv/formats.h"
#include "passes/spirv/ir/module_edit_builder.h"

namespace clreduce::spirv {

void shortenNames(const Module& module, ModuleEditList& edits) {
  std::map<std::string, std::string> newNames;
  for (const InstructionIndex index : module.getIndices()) {
    const auto operandIndex = module[index].findUserStringOperand();
    if (!operandIndex || isBuiltInName(module[index].getString(*operandIndex))) continue;
    const size_t nameCount = newNames.size();
    const std::string generatedName =
        static_cast<char>('a' + nameCount % 26) + (nameCount < 26 ? "" : std::to_string(nameCount / 26));
    const Instruction renamed = module[index].copyWithString(
        *operandIndex, newNames.try_emplace(module[index].getString(*operandIndex), generatedName).first->second);
    if (renamed != module[index]) edits.addEdit(ModuleEditBuilder(module, EditKind::Cleanup).replace(index, renamed));
  }
}

} // namespace clreduce::spirv
