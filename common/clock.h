// Wall-clock and CPU time, in seconds.
#pragma once

#include <chrono>
#include <ctime>
#include <optional>

namespace clreduce {

/// The current time while a `SimulatedClock` exists.
inline std::optional<double> simulatedSeconds;

/// Returns the time on a monotonic clock, in seconds.
inline double getMonotonicSeconds() {
  if (simulatedSeconds) return *simulatedSeconds;
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Returns the CPU time that this process has used.
inline double getProcessCpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

} // namespace clreduce
