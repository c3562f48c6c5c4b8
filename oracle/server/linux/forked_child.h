#pragma once
// The Linux implementation of `ChildProcess`, based on fork, pipes and signalfd.

#include "oracle/server/child_process.h"

#include <csignal>
#include <functional>

namespace clreduce {

/// The signal that requests a stack sample from a compiler process.
inline const int stackSampleSignal = SIGRTMIN + 5;

/// Returns a forked child process that runs `body`. If `separatesStdout` is false, its stdout is merged with its
/// stderr. A caller may have only one such child at a time, because all the caller's descendants are attributed to it.
std::unique_ptr<ChildProcess> forkChild(const std::function<void()>& body, bool separatesStdout);

} // namespace clreduce
