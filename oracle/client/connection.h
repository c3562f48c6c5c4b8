// The connection to a remote `clreduce-oracle`, through the standard input and output of the `--oracle` command.
#pragma once

#include "common/async/stream.h"
#include "common/async/task.h"
#include "oracle/client/processes.h"
#include "oracle/remote_protocol.h"

#include <deque>

namespace clreduce {

/// Thrown if reconnecting fails. It does not derive from `Error`, since a batch attributes an `Error` to one input.
class ConnectionLostError : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// One run of the `--oracle` command. It carries the messages of all workers on its machine, and detects a
/// disconnection with pings.
class Connection {
public:
  /// Returns the open connection for `command`, or else connects. Throws if connecting fails.
  static std::shared_ptr<Connection> getOrConnect(const std::string& command);

  /// Runs `command` and waits for the handshake. Throws if `command` does not start an oracle of this version.
  explicit Connection(const std::string& command);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Starts a group with `slotCount` job slots for `setup`, and returns its ID.
  uint32_t startGroup(WorkerGroupSetup setup, unsigned slotCount);
  /// Terminates the workers of the group `groupId`, and discards their messages.
  void shutDownGroup(uint32_t groupId);
  /// Queues `request`. The request is discarded if the connection is closed.
  void sendRequest(RemoteRequest request);

  bool hasMessage(WorkerId worker) const { return !messagesByWorker_.at(worker).empty(); }
  /// Removes and returns the oldest message of `worker`. An empty message indicates that the worker has exited.
  std::string takeMessage(WorkerId worker);

  bool isDisconnected() const { return isDisconnected_; }
  const Machine& getRemoteMachine() const { return *machine_; }
  /// Returns the number of job slots for each worker. On a slow link, the next jobs transfer while one compiles.
  unsigned getPipelineDepth() const { return roundTripSeconds_ > 0.01 ? 3 : 1; }

private:
  /// Receives the machine's description and measures the round-trip time. Leaves the round-trip time unset on failure.
  void performHandshake();
  /// The body of `monitor_`: receives responses and sends pings until the connection breaks.
  void monitorConnection();
  /// Waits up to `timeoutSeconds` for input, and dispatches the responses in it. Throws on a protocol violation.
  void receiveResponses(double timeoutSeconds);
  void sendPing();

  /// The read end of the command's stdin, kept open so that a write after its exit raises no SIGPIPE.
  Descriptor inputPipeReader_;
  std::optional<AsyncStream> stream_;
  std::optional<Subprocess> process_;
  StreamReader reader_;
  BlobCache blobCache_;
  std::optional<Machine> machine_;
  std::map<WorkerId, std::deque<std::string>> messagesByWorker_;
  uint32_t nextGroupId_ = 0;
  double lastPingTime_ = 0;
  bool isAwaitingPong_ = false, isDisconnected_ = false;
  std::optional<double> roundTripSeconds_;
  std::optional<Task<>> monitor_;
};

/// Returns the machine that `remoteCommand` connects to, as it was at the first connection. Returns this machine if
/// `remoteCommand` is empty.
Machine getMachine(const std::string& remoteCommand);

/// Returns this machine and every remote machine that has been connected to.
std::vector<Machine> getKnownMachines();

} // namespace clreduce
