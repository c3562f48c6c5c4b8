#pragma once
// Non-blocking capture of kernel arguments. A blocking read deadlocks if the queue waits for a user event that the
// application completes after the launch. In that case the reads are enqueued before the kernel and write into
// memory-mapped files, which persist if the kernel crashes the process.

#include "oracle/capture/arguments.h"

namespace clreduce::layer {

/// Adds the hooks that track user events and event callbacks to `table`.
void addEventHooks(cl_icd_dispatch& table);

/// Returns true if a blocking read is safe: no user event is incomplete, and this thread is not in a driver callback.
bool canBlock();

/// Enqueues non-blocking reads of the `arguments` of `kernel` on `queue`, into the files of the deferred launch
/// `launchNumber` in `programDirectory`. Returns an event that the launch must wait for and the caller must release.
/// Throws if the arguments cannot be read.
cl_event enqueueDeferredReads(cl_kernel kernel, const std::vector<KernelArgument>& arguments, const LaunchQueue& queue,
                              const fs::path& programDirectory, uint64_t launchNumber);

/// Unmaps the files of the reads that have completed.
void releaseCompletedReads();

} // namespace clreduce::layer
