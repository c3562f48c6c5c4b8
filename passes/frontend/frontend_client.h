// The RPC client of the frontend servers. Clang, SPIRV-Tools and the passes run in those subprocesses, because an input
// that crashes or hangs the compiler under test may also crash or hang them.
#pragma once

#include "common/error.h"
#include "passes/frontend/frontend.h"
#include "passes/frontend/frontend_pool.h"

namespace clreduce {

/// The Frontend that sends requests to a FrontendPool. A copy of a client shares the pool and has its own settings.
class FrontendClient : public Frontend, public FrontendSettings {
public:
  /// Creates a client that sends its requests to `pool`.
  explicit FrontendClient(FrontendPool& pool);

  /// Sends `request`, one of the types in requests.h, about `testCase`. Suspends the calling task, and returns the
  /// response or the reason why there is none. If `expectsFailure` is true, the timeout is short.
  template <class Request>
  FrontendResult<typename Request::Response> sendRequest(const TestCase& testCase, Request request,
                                                         bool expectsFailure = false) {
    auto bytes = exchangeMessages(testCase, std::move(request), expectsFailure);
    if (!bytes) return std::unexpected(bytes.error());
    auto response = decode<typename Request::Response>(std::move(*bytes));
    // An undecodable response means that the server's memory is corrupt.
    if (!response) return std::unexpected(FrontendFailure::Crash);
    return std::move(*response);
  }

  ValidationResult validate(const TestCase& testCase, bool expectsFailure = false) override;
  FrontendResult<std::vector<Edit>> runPass(const TestCase& testCase, const ValidationResult& validation,
                                            uint16_t passIndex, bool selectsGrowingEdits = false) override;
  TestCase applyPatch(const TestCase& testCase, const Patch& patch) override;
  TestCase combineTestCases(const std::vector<std::pair<const TestCase*, const ValidationResult*>>& testCases) override;
  Job createJob(const TestCase& testCase, Stage lastStage) override;
  FrontendResult<InstrumentedSources> instrumentTestCase(const TestCase& testCase) override;

  /// Returns the edits of the pass `passName` for `testCase`. The pass must not require an AST.
  FrontendResult<std::vector<Edit>> runPassWithoutAst(const TestCase& testCase, std::string_view passName);
  /// Returns `testCase` after the preprocessing pass of its language, or unchanged if that pass fails.
  TestCase flattenTestCase(const TestCase& testCase);
  /// Returns `testCase` with copies of the headers that it includes, or unchanged if the preprocessor fails.
  TestCase embedHeaders(const TestCase& testCase);
  /// Returns `testCase` in a canonical layout, or unchanged if the formatter fails.
  TestCase formatTestCase(const TestCase& testCase);

  /// Returns the number of this client's requests that have failed.
  unsigned getCrashCount() const { return failureCount_; }
  /// Returns the total wall-clock time of this client's requests.
  double getBusySeconds() const { return busySeconds_; }
  static int getClangVersion();

private:
  /// Implements sendRequest(), and returns the encoded response.
  FrontendResult<std::string> exchangeMessages(const TestCase& testCase, FrontendRequest request, bool expectsFailure);
  /// Returns `testCase` after the pass `passName`, which generates at most one edit, or unchanged if the pass fails.
  TestCase applySingleEditPass(const TestCase& testCase, std::string_view passName);

  FrontendPool& pool_;
  unsigned failureCount_ = 0;
  double busySeconds_ = 0;
};

/// Returns the response in `result`. If the request failed, throws an error that names `purpose`, a verb phrase.
template <class Response> Response requireResponse(FrontendResult<Response> result, std::string_view purpose) {
  if (!result)
    throw Error(ExitCode::UsageError, "cannot {}: clreduce's frontend {} on the input", purpose,
                result.error() == FrontendFailure::Crash ? "crashes" : "times out");
  return std::move(*result);
}

} // namespace clreduce
