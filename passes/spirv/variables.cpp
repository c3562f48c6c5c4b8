// Store-to-load forwarding: removes a local variable whose only store dominates all its loads. Most variables in
// unoptimised code have this form.
//
//   OpStore %x %v; %l = OpLoad %int %x; OpReturnValue %l  ->  OpReturnValue %v
#include "passes/spirv/ir/dominators.h"
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {

void forwardStoredValues(const Module& module, ModuleEditList& edits) {
  // An edit must remove more than 1/`minReductionDivisor` of the module; `replaceValues` handles the other variables. A
  // larger divisor wastes tests on small edits, and a smaller divisor leaves many loads to be removed one at a time.
  constexpr int minReductionDivisor = 40;
  if (module.isLarge()) return;
  const DominatorTree dominators(module);
  std::map<InstructionIndex, ModuleEditBuilder> buildersByFunction;
  ModuleEditBuilder moduleBuilder(module, EditKind::Cleanup);
  for (const InstructionIndex variable : module.findInstructions(spv::OpVariable)) {
    const std::vector<InstructionIndex>& users = module.getUsers(module[variable].result);
    if (!module.getEnclosingBlock(variable) || users.empty()) continue;
    const InstructionIndex store = users.front();
    const auto isDominatedLoad = [&](InstructionIndex user) {
      return module[user].opcode == spv::OpLoad && dominators.dominates(store, user);
    };
    if (module[store].opcode != spv::OpStore || module[store][0] != module[variable].result ||
        !std::ranges::all_of(users | std::views::drop(1), isDominatedLoad))
      continue;
    for (ModuleEditBuilder* builder :
         {&moduleBuilder,
          &buildersByFunction.try_emplace(module.getEnclosingFunction(variable).first, module, EditKind::Rewrite)
               .first->second}) {
      builder->remove(variable).remove(store);
      for (const InstructionIndex load : users | std::views::drop(1)) builder->replaceAllUses(load, module[store][1]);
    }
  }
  const auto addEdit = [&](const ModuleEditBuilder& builder) {
    if (std::cmp_greater(minReductionDivisor * builder.buildEdit().tokensRemoved, module.getInstructions().size()))
      edits.addEdit(builder);
  };
  if (buildersByFunction.size() > 1) addEdit(moduleBuilder);
  for (const auto& [function, builder] : buildersByFunction) addEdit(builder);
}

} // namespace clreduce::spirv
