#pragma once
// The fork server: loads a driver once, so that each job can run in a forked child. A forked child has only the thread
// that called `fork`, so it hangs if the driver compiles on another thread. This module detects that case.

#include "oracle/server/driver.h"

#include <functional>

namespace clreduce {

/// Calls `startWorkers` once, with the driver of `device` in the latest state in which a forked child can compile:
/// after the first build, or else before it. Passes null if neither state works. `startWorkers` may run in a child
/// process, and must not return. This function returns only in the parent of that process, which includes the case that
/// the driver crashed in the child.
void startForkServer(const DeviceTarget& device, const std::function<void(const Driver*)>& startWorkers);

} // namespace clreduce
