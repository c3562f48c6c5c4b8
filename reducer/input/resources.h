#pragma once
// Computes the number of parallel jobs and their memory limits from the options and the machine.

#include "reducer/input/settings.h"
#include "reducer/scheduler/scheduler.h"

namespace clreduce {

/// The factor by which a hang or an out-of-memory failure must exceed its limit: 2, plus 10% for run-to-run variance.
/// With a smaller factor the failure may not reproduce on a vendor's larger machine. A larger one makes tests more
/// expensive.
inline constexpr double resourceLimitMargin = 2.2;

/// The CPU cores and memory that are available to compile jobs.
struct Resources {
  unsigned jobs = 1;
  uint64_t bytesPerCompile = 0;
  uint64_t totalBytes = 0;

  /// Returns the resources for `settings` on the machine that runs the oracle.
  static Resources detectResources(const Settings& settings);
  /// Returns the resources for `settings` on a machine with `cores` cores and `availableBytes` of free memory.
  static Resources computeResources(const Settings& settings, unsigned cores, uint64_t availableBytes);
  /// Returns the number of parallel jobs that fit into memory if each uses `bytesPerJob`, between 1 and `jobs`.
  unsigned countFittingJobs(uint64_t bytesPerJob) const;
};

/// Returns the limits of the scheduler for `settings`.
SchedulerCapacity getSchedulerCapacity(const Settings& settings);

} // namespace clreduce
