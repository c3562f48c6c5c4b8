// Triage, the first step of a batch: runs each input to classify it and to find its failure signature.
#pragma once

#include "reducer/batch/batch_state.h"
#include "reducer/scheduler/scheduler.h"

#include <functional>

namespace clreduce {

/// Classifies the entries of `batchState` that are assigned to this task, concurrently on `scheduler` and under
/// `settings`. Skips an entry that was already classified in the same environment. Calls `onProgress` after each entry.
void triageEntries(Scheduler& scheduler, BatchState& batchState, const Settings& settings,
                   const std::function<void()>& onProgress);

} // namespace clreduce
