// Primitives for the single-purpose child processes, which have no event loop.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace clreduce {

/// Arms the `setitimer` timer `timerKind` to send its signal once, after `seconds`.
void startTimer(int timerKind, double seconds);

/// Blocks until one of `descriptors` is readable, and returns all that are. Returns an empty vector after
/// `timeoutSeconds`.
std::vector<int> waitUntilReadable(std::span<const int> descriptors, double timeoutSeconds);

/// Runs `body` in a child process that is killed when this process exits, and that exits when `body` returns. Returns
/// the child's process ID.
int forkChild(const std::function<void()>& body);

} // namespace clreduce
