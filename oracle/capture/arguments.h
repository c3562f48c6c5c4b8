#pragma once
// Tracks the arguments that the application sets on its kernels, and reads their contents at a launch.

#include "oracle/capture/layer.h"

namespace clreduce::layer {

/// The queue and the wait list of a launch.
struct LaunchQueue {
  cl_command_queue handle;
  cl_uint waitCount;
  const cl_event* waitList;
};

struct KernelArgument {
  Argument argument;       ///< The argument's description. Its `bytes` are empty if `memory` is set.
  cl_mem memory = nullptr; ///< The buffer or image object, or null for any other argument.
};

/// Adds the hooks that track memory objects, samplers and kernel arguments to `table`.
void addArgumentHooks(cl_icd_dispatch& table);
/// Discards the arguments recorded for `kernel`, since a new kernel may reuse the address of a released one. Requires
/// the state mutex.
void clearArguments(cl_kernel kernel);

/// Returns the current arguments of `kernel`. Throws if an argument is unknown, or if the memory objects exceed
/// `maxBytes` in total.
std::vector<KernelArgument> getArguments(cl_kernel kernel, uint64_t maxBytes);

/// Enqueues a read of `source.memory` into `destination` on `queue`, after the launch's wait list. Blocks if `event` is
/// null, and otherwise stores the read's event in it. Throws if the driver rejects the read.
void enqueueArgumentRead(const KernelArgument& source, const LaunchQueue& queue, void* destination, cl_event* event);

} // namespace clreduce::layer
