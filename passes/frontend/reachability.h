// Breadth-first search on a graph that is given by its successor function.
#pragma once

#include <set>
#include <vector>

namespace clreduce {

/// Returns `roots` and the nodes that are reachable from them, each once and in breadth-first order.
/// `visitSuccessors(node, enqueueNode)` must call `enqueueNode(successor)` for each successor of `node`.
template <class Node, class SuccessorVisitor>
std::vector<Node> findReachableNodes(const std::vector<Node>& roots, const SuccessorVisitor& visitSuccessors) {
  std::vector<Node> nodes;
  std::set<Node> visited;
  const auto enqueueNode = [&](Node node) {
    if (visited.insert(node).second) nodes.push_back(node);
  };
  for (const Node& root : roots) enqueueNode(root);
  for (size_t nextIndex = 0; nextIndex < nodes.size();) {
    const Node node = nodes[nextIndex++]; // Copy the node, since `enqueueNode` may reallocate `nodes`.
    visitSuccessors(node, enqueueNode);
  }
  return nodes;
}

} // namespace clreduce
