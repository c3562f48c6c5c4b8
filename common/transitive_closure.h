// Reachability in a directed graph, by depth-first search.
#pragma once

#include <map>
#include <set>
#include <vector>

namespace clreduce {

/// Maps each node to its successors.
template <class Node> using DirectedGraph = std::map<Node, std::set<Node>>;

/// Returns `nodes` and all nodes that are reachable from them in `graph`.
template <class Node> std::set<Node> computeTransitiveClosure(std::set<Node> nodes, const DirectedGraph<Node>& graph) {
  for (std::vector<Node> worklist(nodes.begin(), nodes.end()); !worklist.empty();) {
    const auto edges = graph.find(worklist.back());
    worklist.pop_back();
    if (edges == graph.end()) continue;
    for (const Node& successor : edges->second)
      if (nodes.insert(successor).second) worklist.push_back(successor);
  }
  return nodes;
}

} // namespace clreduce
