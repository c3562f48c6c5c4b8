#pragma once
// Measures and signals the descendants of this process, which it finds through /proc.

#include "oracle/server/child_process.h"

namespace clreduce {

/// Makes this process a subreaper, so that orphaned descendants stay in its process tree.
void becomeSubreaper();

/// Returns the combined resource usage of all descendants.
ResourceUsage measureDescendantUsage();
/// Returns the peak resident set size of `processId` in bytes, or 0 if that process does not exist.
uint64_t readPeakResidentBytes(int processId);
/// Sends `signalNumber` to all descendants.
void signalDescendants(int signalNumber);
/// Kills all descendants, and blocks until they are reaped.
void killDescendants();

} // namespace clreduce
