#pragma once
// Detects `abort` in a DLL with a static C runtime, by patching import address tables. That `abort` runs none of the
// process's handlers: it calls IsProcessorFeaturePresent(PF_FASTFAIL_AVAILABLE) and then `__fastfail`. The first call
// is the last point at which the stack trace can be captured.

namespace clreduce {

/// Makes IsProcessorFeaturePresent(PF_FASTFAIL_AVAILABLE) call `callback` first, in all loaded modules and in those
/// that they load later.
void interceptFastFail(void (*callback)());

} // namespace clreduce
