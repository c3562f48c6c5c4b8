#pragma once
// Classifies how a job's process ended: pass, compile error, crash, hang, out of memory or infrastructure error.

#include "oracle/server/monitor.h"

namespace clreduce {

/// Returns the execution result for `processResult`, by the rules for the kind of `target`. If `hasLaunch` is true,
/// stdout is the kernel's printf output. The caller computes the signature.
ExecutionResult interpretProcessResult(const Target& target, ProcessResult processResult, bool hasLaunch);

} // namespace clreduce
