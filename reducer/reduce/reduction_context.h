// The objects that the parts of one reduction share.
#pragma once

#include "reducer/reduce/progress.h"
#include "reducer/scheduler/scheduler.h"
#include "reducer/store/reduction_store.h"

namespace clreduce {

/// References to the members of a `Reduction`.
struct ReductionContext {
  const Settings& settings;
  const Input& input;
  FrontendClient& frontend;
  SchedulerClient& executor;
  ProgressReporter& progress;
  ReductionStore& store;
  ReductionResult& result;
};

} // namespace clreduce
