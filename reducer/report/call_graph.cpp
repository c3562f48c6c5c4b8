#include "reducer/report/call_graph.h"

#include "common/transitive_closure.h"

namespace clreduce {

std::set<std::string_view> addTransitiveCallers(std::set<std::string_view> functionNames, const TestCase& preprocessed,
                                                const TopLevelDeclarations& declarations) {
  DirectedGraph<std::string_view> callersByName;
  for (const TopLevelDeclarations::Entry& entry : declarations.entries)
    if (!entry.name.empty()) callersByName.try_emplace(entry.name);
  for (const TopLevelDeclarations::Entry& entry : declarations.entries)
    for (uint32_t token = entry.span.first; token < entry.span.end; ++token)
      if (const auto callee = callersByName.find(preprocessed.getSpelling(token)); callee != callersByName.end())
        callee->second.insert(entry.name);
  return computeTransitiveClosure(std::move(functionNames), callersByName);
}

} // namespace clreduce
