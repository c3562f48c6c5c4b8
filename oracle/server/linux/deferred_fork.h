#pragma once
// The deferred fork server (as in AFL): moves the fork point to after the driver has parsed its built-in headers.
//
// Some compilers spend most of a small compile on those headers. The oracle compiles a stub source that includes the
// candidate, intercepts the `open` call for that file, and forks there for each job. docs/architecture.md lists what
// this assumes about a driver.

#include "oracle/server/driver.h"

#include <functional>

namespace clreduce {

/// A compile that is paused in the `open` call for the candidate, and that can be forked for each job.
class DeferredFork {
public:
  /// Returns true if `job` can resume a compile that was paused with the same build options.
  static bool supportsJob(const Job& job);

  /// Starts a compile on `driver` with the options of `templateJob`. Calls `whilePaused` if the compile pauses on the
  /// main thread and the pause saves at least `minSavedSeconds` per job. Never returns, because the compile cannot be
  /// unwound. Exits with status 0 if `whilePaused` returned true.
  [[noreturn]] static void pauseCompile(const Driver& driver, const Job& templateJob,
                                        const std::function<bool(const DeferredFork&)>& whilePaused);

  /// Continues the paused compile with the source of `job`. Call it in a forked child of the paused process.
  [[noreturn]] void resumeCompile(const Job& job) const;

  struct State;
  State& state;
};

} // namespace clreduce
