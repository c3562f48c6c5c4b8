// The second step of a batch: reduces the failing inputs concurrently on one scheduler.
//
// Reductions start in the order of `BatchState::getReductionQueue`, as far as the admission policy allows. They are
// preempted round-robin: if other inputs are waiting when its time slice expires, a reduction saves its state, and
// later resumes with a slice twice as long.
#pragma once

#include "reducer/batch/batch_state.h"
#include "reducer/scheduler/scheduler.h"

#include <functional>

namespace clreduce {

/// Reduces the entries of `batchState` that are assigned to this task, and the secondary failures that they find, on
/// `scheduler` under `settings`. Calls `onProgress` whenever reductions have started or ended. If the caller is
/// cancelled, or an error affects the whole batch, all reductions save their state before the exception is rethrown.
void reduceEntries(Scheduler& scheduler, BatchState& batchState, const Settings& settings,
                   const std::function<void()>& onProgress);

} // namespace clreduce
