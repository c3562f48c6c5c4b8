// Runs the steps of a batch as Slurm job arrays.
#pragma once

#include "reducer/input/settings.h"

#include <functional>

namespace clreduce {

/// Submits `step` ("triage" or "reduce") of the batch in `settings` as a job array, and blocks until the array
/// finishes. Calls `onPoll` periodically. An interrupt cancels the array.
void runOnSlurm(const Settings& settings, const std::string& step, const std::function<void()>& onPoll);

} // namespace clreduce
