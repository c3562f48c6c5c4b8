// The inputs that the report and the findings share.
#pragma once

#include "passes/frontend/frontend_client.h"
#include "reducer/input/input.h"
#include "reducer/interestingness/test_runner.h"
#include "reducer/store/reduction_result.h"

namespace clreduce {

/// A complete reduction. Concurrent tasks read it, so its members must not change until they have finished.
struct ReportContext {
  const Settings& settings;
  const Input& input;
  FrontendClient& frontend;
  TestRunner& testRunner;       ///< The runner that executes test cases under the user's limits.
  const TestCase& originalCase; ///< The test case that the reduction started from.
  const ReductionResult& result;
};

} // namespace clreduce
