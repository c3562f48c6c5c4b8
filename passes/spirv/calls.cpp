// Inlines a function that has one basic block and one call site.
//
//   %r = OpFunctionCall %int %square %x  ->  %r = OpIMul %int %x %x
#include "passes/spirv/ir/module_edit_builder.h"

namespace clreduce::spirv {

void inlineCalls(const Module& module, ModuleEditList& edits) {
  for (const InstructionIndex call : module.findInstructions(spv::OpFunctionCall)) {
    const Span callee = module.getEnclosingFunction(module.getDefinitionIndex(module[call][0]));
    const Span body = module.getEnclosingBlock(callee.getLastIndex() - 1);
    if (module.getUsers(module[call][0]).size() > 1 || !body || module.getEnclosingBlock(body.first - 1) ||
        callee.contains(Span::fromToken(call)))
      continue;
    InstructionIndex entryLabel = module.getEnclosingFunction(call).first;
    while (module[entryLabel].opcode != spv::OpLabel) ++entryLabel;
    std::vector<Instruction> variables{module[entryLabel]};
    std::vector<Instruction> inlined;
    for (size_t argumentIndex = 1; const InstructionIndex parameter : module.getParameters(callee.first))
      inlined.push_back(Instruction::createAlias(module[parameter].result, module[call][argumentIndex++]));
    for (const InstructionIndex index : getSpanIndices({body.first + 1, body.getLastIndex()}))
      (module[index].opcode == spv::OpVariable ? variables : inlined).push_back(module[index]);
    if (module[body.getLastIndex()].opcode == spv::OpReturnValue)
      inlined.push_back(Instruction::createAlias(module[call].result, module[body.getLastIndex()][0]));
    edits.addEdit(ModuleEditBuilder(module, EditKind::Rewrite)
                      .remove(callee)
                      .replace(entryLabel, variables)
                      .replace(call, inlined));
  }
}

} // namespace clreduce::spirv
