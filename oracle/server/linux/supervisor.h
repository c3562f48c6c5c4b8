#pragma once
// The supervisor: a subreaper that owns the processes and the temporary directory of one worker group.

namespace clreduce {

/// Reads a `WorkerGroupSetup` from stdin and starts its workers. When stdin closes, kills all descendants and removes
/// the temporary directory.
void runSupervisor();

} // namespace clreduce
