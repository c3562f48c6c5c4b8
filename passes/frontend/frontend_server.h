// The frontend server: the request loop of a subprocess of FrontendPool. The server caches an Analyzer for each recent
// test case. The pool selects the evictions, so it can omit the text of a cached test case.
#pragma once

#include "common/channel.h"
#include "passes/frontend/requests.h"

namespace clreduce {

/// A message to a server. The reply is the encoded `Response` of the request's type.
struct FrontendMessage {
  /// The text hashes of the test cases that the server must evict before it handles `request`.
  std::vector<uint64_t> evictedTextHashes{};
  uint64_t textHash = 0;             ///< The TestCase::getTextHash() value of the test case to which `request` applies.
  std::optional<std::string> text{}; ///< The text of the test case; std::nullopt if the server has cached it.
  FrontendSettings settings{};
  FrontendRequest request{};
  double cpuTimeoutSeconds = 0; ///< The CPU time limit of `request`, after which SIGPROF terminates the server.

  template <class Archive> void serialize(Archive& archive) {
    archive(evictedTextHashes, textHash, text, settings, request, cpuTimeoutSeconds);
  }
};

/// Responds to the messages on `channel` until `channel` is closed.
void serveFrontendRequests(Channel& channel);

} // namespace clreduce
