// Splits the functions of a large module into partitions of similar size, and keeps one partition with its transitive
// callers and callees.
//
//   kernel k calls f and g; the partition is {f}  ->  k and f remain
#include "passes/frontend/reachability.h"
#include "passes/spirv/ir/module_edit_builder.h"

#include <set>

namespace clreduce::spirv {
namespace {

using CallEdges = std::multimap<InstructionIndex, InstructionIndex>;

/// Returns `roots` and the functions that are reachable from `roots` in the call graph `calls`.
std::set<InstructionIndex> findReachableFunctions(const std::vector<InstructionIndex>& roots, const CallEdges& calls) {
  const auto visitCallTargets = [&](InstructionIndex function, const auto& enqueueNode) {
    for (auto [call, end] = calls.equal_range(function); call != end; ++call) enqueueNode(call->second);
  };
  return findReachableNodes(roots, visitCallTargets) | std::ranges::to<std::set>();
}

} // namespace

void keepFunctionPartition(const Module& module, ModuleEditList& edits) {
  // Compiling all partitions costs little more than compiling the module once. More partitions require more tests, and
  // fewer partitions remove less code in each test.
  constexpr size_t partitionCount = 8;
  if (!module.isLarge()) return;
  const size_t instructionCount = module.getInstructions().size();
  const std::vector<InstructionIndex> functions = module.findInstructions(spv::OpFunction);
  CallEdges callees;
  CallEdges callers;
  for (const InstructionIndex function : functions)
    for (const InstructionIndex call : module.getUsers(module[function].result))
      if (const Span caller = module.getEnclosingFunction(call))
        callees.emplace(caller.first, function), callers.emplace(function, caller.first);
  for (size_t partitionIndex = 0; partitionIndex < partitionCount; ++partitionIndex) {
    std::vector<InstructionIndex> partition = functions;
    std::erase_if(partition, [&](InstructionIndex function) {
      return function * partitionCount / instructionCount != partitionIndex || !module.hasBody(function);
    });
    if (partition.empty()) continue;
    // If keeping the callees removes less than a third of the module, remove the callees too.
    for (std::set<InstructionIndex> keptFunctions :
         {findReachableFunctions(partition, callees), std::set<InstructionIndex>{}}) {
      keptFunctions.merge(findReachableFunctions(partition, callers));
      ModuleEditBuilder builder(module);
      for (const InstructionIndex function : functions)
        if (!keptFunctions.contains(function)) builder.remove(module.getEnclosingFunction(function));
      if (std::cmp_less(3 * builder.buildEdit().tokensRemoved, instructionCount)) continue;
      edits.addEdit(builder);
      break;
    }
  }
}

} // namespace clreduce::spirv
