// The two bisection algorithms: binary search for a threshold, and recursive halving of a set.
#pragma once

#include <concepts>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

namespace clreduce {

/// Binary search between `accepted`, for which `isAccepted` is assumed to be true, and `rejected`, for which it is
/// assumed to be false. Either may be the larger, and neither is tested. Returns the accepted value that is adjacent to
/// a rejected one.
template <std::integral Value>
Value findLastAccepted(Value accepted, Value rejected, const std::predicate<Value> auto& isAccepted) {
  for (Value middle = std::midpoint(accepted, rejected); middle != accepted; middle = std::midpoint(accepted, rejected))
    (isAccepted(middle) ? accepted : rejected) = middle;
  return accepted;
}

template <class Item> struct SubsetCallbacks {
  /// Returns true if the given items are acceptable together.
  std::function<bool(std::span<const Item>)> isAccepted;
  /// If set, called for each single item that was not accepted together with the items before it.
  std::function<void(const Item&)> onRejected{};
  /// If set, called before each test. Returning true ends the search with the items that are accepted so far.
  std::function<bool()> shouldStop{};
};

/// Returns a large subset of `items` that `callbacks` accept, in their order. It adds all items at once, and on
/// rejection each half in turn, so k rejected items cost about 2 k log(n) tests.
template <class Item>
std::vector<Item> selectAcceptedSubset(std::span<const Item> items, const SubsetCallbacks<Item>& callbacks) {
  std::vector<Item> accepted;
  std::vector<std::span<const Item>> pendingChunks;
  if (!items.empty()) pendingChunks.push_back(items);
  while (!pendingChunks.empty() && !(callbacks.shouldStop && callbacks.shouldStop())) {
    const std::span<const Item> chunk = pendingChunks.back();
    pendingChunks.pop_back();
    accepted.insert(accepted.end(), chunk.begin(), chunk.end());
    if (callbacks.isAccepted(accepted)) continue;
    accepted.erase(accepted.end() - std::ssize(chunk), accepted.end());
    if (chunk.size() > 1)
      pendingChunks.insert(pendingChunks.end(), {chunk.subspan(chunk.size() / 2), chunk.first(chunk.size() / 2)});
    else if (callbacks.onRejected)
      callbacks.onRejected(chunk.front());
  }
  return accepted;
}

} // namespace clreduce
