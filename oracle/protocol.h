#pragma once

// The protocol between clreduce and a local clreduce-oracle.
//
// - clreduce sends a WorkerGroupSetup on the oracle's standard input. When that closes, the oracle terminates all its
//   descendants.
// - Each worker has a socket, on which it first sends a WorkerHello. For each Job that it receives, it sends any number
//   of heartbeats and then one WorkerReply with the ExecutionResult.

#include "common/channel.h"
#include "oracle/job.h"

#include <optional>

namespace clreduce {

/// The first argument of clreduce-oracle that selects this protocol. Without arguments, the oracle serves a remote
/// client; see remote_protocol.h.
inline constexpr std::string_view supervisorFlag = "--keep";

/// The configuration of the workers for one target.
struct WorkerGroupSetup {
  Target target;
  std::vector<int> workerSockets{};
  bool usesForkServer = false; ///< True if the workers run jobs in forks of a loaded driver.

  template <class Archive> void serialize(Archive& archive) { archive(target, workerSockets, usesForkServer); }
};

/// The first message that a worker sends.
struct WorkerHello {
  int processId = 0;
  /// The sandbox restrictions that the OS cannot enforce.
  std::vector<std::string> unenforcedRestrictions;

  template <class Archive> void serialize(Archive& archive) { archive(processId, unenforcedRestrictions); }
};

/// An empty reply is a heartbeat: the worker is alive and its job is still running.
using WorkerReply = std::optional<ExecutionResult>;
inline constexpr double heartbeatSeconds = 1;

/// Makes a worker abort its job and reply immediately. It is encoded as an empty frame.
struct CancelMessage {
  template <class Archive> void serialize(Archive& /*archive*/) {}
};

/// Blocks until a job arrives on `channel`, and skips cancel messages. Returns std::nullopt if the channel is closed or
/// the job cannot be decoded.
inline std::optional<Job> receiveJob(Channel& channel) {
  while (auto frame = channel.receiveFrame())
    if (!frame->empty()) return decode<Job>(std::move(*frame));
  return std::nullopt;
}

/// Creates a socket pair for each of `count` workers, and appends the descriptors of the child ends to `setup`.
struct WorkerSockets {
  WorkerSockets(WorkerGroupSetup& setup, unsigned count) {
    for (unsigned index = 0; index < count; ++index) {
      auto [parentEnd, childEnd] = Channel::createPair();
      setup.workerSockets.push_back(childEnd.getDescriptor());
      parentEnds.push_back(std::move(parentEnd));
      childEnds.push_back(std::move(childEnd));
    }
  }

  std::vector<Channel> parentEnds, childEnds;
};

} // namespace clreduce
