#pragma once
// The sandbox and the environment of compiler processes. Landlock, or else a mount namespace, restricts writes, and a
// network namespace blocks network access.

#include "common/files.h"
#include "common/string_utils.h"
#include "oracle/job.h"

namespace clreduce {

/// Denies this process and its descendants network access, and all writes except to `temporaryDirectory` and device
/// nodes. Returns a description of each action that the kernel could not block. Call it before any thread starts.
std::vector<std::string> enterSandbox(const fs::path& temporaryDirectory);

/// Restricts the writes of a sandboxed process to `directory`, which must be inside its temporary directory. Has no
/// effect without Landlock.
void restrictWritesToDirectory(const fs::path& directory);

/// Disables core dumps. Raises the address space limit to its maximum, since a low limit makes drivers crash on valid
/// kernels.
void setResourceLimits();

/// Sets environment variables so that the ICD loader finds only the driver of `device`, with caches disabled and
/// temporary files in the working directory. Writes the .icd file below `temporaryDirectory`.
void configureDriverEnvironment(const DeviceTarget& device, const fs::path& temporaryDirectory);

/// Sets environment variables that disable compiler caches and redirect temporary files to `directory`.
void redirectTemporaryFiles(const fs::path& directory);

} // namespace clreduce
