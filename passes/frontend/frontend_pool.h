// A pool of forked processes in which Clang, SPIRV-Tools and the passes run. An input that crashes or hangs another
// compiler may also crash or hang a pool process, so each has limits on CPU time and memory, and is restarted if it
// terminates.
#pragma once

#include "common/channel.h"
#include "passes/frontend/requests.h"
#include "passes/frontend/test_case.h"

#include <list>

namespace clreduce {

class FrontendPool {
public:
  /// Starts processes on demand, up to `maxProcessCount`.
  explicit FrontendPool(unsigned maxProcessCount);
  FrontendPool(const FrontendPool&) = delete;
  FrontendPool& operator=(const FrontendPool&) = delete;
  ~FrontendPool();

  /// Sends `request` about `testCase` under `settings` to an idle process, and waits for the encoded response. Prefers
  /// a process that has cached `testCase`, and then does not send its text. `cpuTimeoutSeconds` limits the CPU time of
  /// the request.
  FrontendResult<std::string> sendRequest(const TestCase& testCase, FrontendSettings settings, FrontendRequest request,
                                          double cpuTimeoutSeconds);

  unsigned getMaxProcessCount() const { return maxProcessCount_; }

private:
  struct Process;
  using ProcessList = std::list<Process>;

  /// Waits for a process that can accept a request, and returns it. Prefers a process whose cache contains `textHash`.
  ProcessList::iterator acquireProcess(uint64_t textHash);

  unsigned maxProcessCount_;
  ProcessList processes_;
};

} // namespace clreduce
