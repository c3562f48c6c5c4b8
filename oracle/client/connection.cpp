#include "oracle/client/connection.h"

#include "common/clock.h"
#include "common/error.h"

#include <mutex>

namespace clreduce {
namespace {

constexpr double pingTimeoutSeconds = 15;

/// The state of one `--oracle` command, across reconnections.
struct Remote {
  TaskMutex connectMutex;
  std::shared_ptr<Connection> connection;
  std::optional<Machine> machine;
  std::string reconnectFailure; ///< The reason why reconnecting failed, if `connection` is null.
};

std::map<std::string, Remote>& getRemotes() {
  static std::map<std::string, Remote> remotesByCommand;
  return remotesByCommand;
}

/// Returns `machine` without the values that are unsafe to use or print locally.
Machine sanitizeMachine(Machine machine) {
  machine.coreCount = std::clamp(machine.coreCount, 1U, 256U);
  std::erase_if(machine.driverVariables, [](const auto& variable) { return !isDriverVariable(variable.first); });
  machine.operatingSystem = replaceControlCharacters(machine.operatingSystem);
  for (std::string& library : machine.driverLibraries) library = replaceControlCharacters(library);
  return machine;
}

/// Runs `command` again, with exponential backoff. Returns null if `remote` stays unreachable for about 30 s.
std::shared_ptr<Connection> reconnectToRemote(const std::string& command, Remote& remote) {
  for (const double delaySeconds : {0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0}) {
    sleepFor(delaySeconds);
    try {
      auto connection = std::make_shared<Connection>(command);
      const Machine& machine = connection->getRemoteMachine();
      const bool isSameMachine = machine.operatingSystem == remote.machine->operatingSystem &&
                                 machine.driverLibraries == remote.machine->driverLibraries;
      if (isSameMachine) return connection;
      remote.reconnectFailure = "the command now connects to a machine with a different system or different drivers";
      return nullptr;
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the command has printed the cause
    }
  }
  remote.reconnectFailure = "reconnecting failed";
  return nullptr;
}

} // namespace

std::shared_ptr<Connection> Connection::getOrConnect(const std::string& command) {
  Remote& remote = getRemotes()[command];
  const std::scoped_lock lock(remote.connectMutex);
  if (!remote.machine) {
    remote.connection = std::make_shared<Connection>(command);
    remote.machine = remote.connection->getRemoteMachine();
  } else if (remote.connection != nullptr && remote.connection->isDisconnected()) {
    remote.connection = reconnectToRemote(command, remote);
  }
  if (remote.connection == nullptr)
    throw ConnectionLostError(fmt::format("--oracle: the connection broke, and {}. The work so far is saved; run the "
                                          "same command to resume it",
                                          remote.reconnectFailure));
  return remote.connection;
}

Connection::Connection(const std::string& command) {
  Pipe input;
  Pipe output;
  process_.emplace(std::vector<std::string>{"/bin/sh", "-c", command}, input.reader.get(), output.writer.get());
  output.writer.close();
  inputPipeReader_ = std::move(input.reader);
  stream_.emplace(std::move(output.reader), std::move(input.writer));
  try {
    performHandshake();
  } catch (...) {
    stream_->closeOutput();
    process_->waitOrKill(0.2);
    throw;
  }
  if (roundTripSeconds_) {
    monitor_ = startTask([this] { monitorConnection(); });
    return;
  }
  stream_->closeOutput();
  const int exitStatus = process_->waitOrKill(1);
  if (machine_)
    throw Error(ExitCode::OracleUnavailable,
                "--oracle: the remote process received no input within {} s. Check that the command forwards standard "
                "input, as docker exec does with -i",
                pingTimeoutSeconds);
  throw Error(ExitCode::OracleUnavailable,
              "--oracle: the command exited with status {} before clreduce-oracle responded. Check that it works by "
              "itself: {}",
              exitStatus, command);
}

Connection::~Connection() {
  sendRequest({RemoteRequest::Kind::Disconnect}); // some commands do not forward the end of their input
  stream_->closeOutput();
  process_->waitOrKill(isDisconnected_ ? 0.2 : 3);
}

void Connection::performHandshake() {
  // There is no timeout, since a password prompt or a cluster's queue may take any time.
  while (!machine_ && !isDisconnected_) receiveResponses(HUGE_VAL);
  sendPing();
  while (isAwaitingPong_ && !isDisconnected_ && getMonotonicSeconds() - lastPingTime_ < pingTimeoutSeconds)
    receiveResponses(heartbeatSeconds);
}

void Connection::monitorConnection() {
  try {
    while (!isDisconnected_) {
      receiveResponses(heartbeatSeconds);
      // A pong may be queued behind a large job, so any activity on the stream counts.
      const double silentSeconds = getMonotonicSeconds() - std::max(lastPingTime_, stream_->getLastActivityTime());
      if (isAwaitingPong_ && silentSeconds > pingTimeoutSeconds) isDisconnected_ = true;
      if (!isAwaitingPong_ && getMonotonicSeconds() - lastPingTime_ > heartbeatSeconds) sendPing();
    }
  } catch (const Error&) {
    isDisconnected_ = true; // Some commands write text into the stream when they disconnect.
  }
}

void Connection::receiveResponses(double timeoutSeconds) {
  waitForProcess([this] { return !stream_->getInput().empty() || stream_->isClosed(); }, timeoutSeconds);
  reader_.appendBytes(std::exchange(stream_->getInput(), {}));
  isDisconnected_ = stream_->isClosed();
  while (auto response = reader_.readResponse()) {
    if (response->kind == RemoteResponse::Kind::Pong && isAwaitingPong_) {
      if (!roundTripSeconds_) roundTripSeconds_ = getMonotonicSeconds() - lastPingTime_;
      isAwaitingPong_ = false;
    } else if (response->kind == RemoteResponse::Kind::MachineInfo && !machine_) {
      machine_ = decode<Machine>(std::move(response->message)).transform(sanitizeMachine);
    } else if (response->kind >= RemoteResponse::Kind::WorkerMessage && messagesByWorker_.contains(response->worker)) {
      messagesByWorker_.at(response->worker).push_back(std::move(response->message));
    }
  }
}

void Connection::sendPing() {
  lastPingTime_ = getMonotonicSeconds();
  isAwaitingPong_ = true;
  sendRequest({RemoteRequest::Kind::Ping});
}

uint32_t Connection::startGroup(WorkerGroupSetup setup, unsigned slotCount) {
  for (unsigned slot = 0; slot < slotCount; ++slot) messagesByWorker_[{nextGroupId_, slot}];
  sendRequest({.kind = RemoteRequest::Kind::StartGroup,
               .worker = {nextGroupId_, slotCount},
               .workerCount = (slotCount + getPipelineDepth() - 1) / getPipelineDepth(),
               .setup = std::move(setup)});
  return nextGroupId_++;
}

void Connection::shutDownGroup(uint32_t groupId) {
  std::erase_if(messagesByWorker_, [&](const auto& entry) { return entry.first.first == groupId; });
  sendRequest({RemoteRequest::Kind::ShutDownGroup, {groupId, 0}});
}

void Connection::sendRequest(RemoteRequest request) {
  if (isDisconnected_) return;
  if (request.job) request.blobIds = blobCache_.packJob(*request.job);
  stream_->sendFrame(encode(request));
}

std::string Connection::takeMessage(WorkerId worker) {
  std::deque<std::string>& messages = messagesByWorker_.at(worker);
  std::string message = std::move(messages.front());
  messages.pop_front();
  return message;
}

Machine getMachine(const std::string& remoteCommand) {
  if (remoteCommand.empty()) return Machine::detectLocal();
  if (!getRemotes()[remoteCommand].machine) Connection::getOrConnect(remoteCommand);
  return *getRemotes()[remoteCommand].machine;
}

std::vector<Machine> getKnownMachines() {
  std::vector<Machine> machines{Machine::detectLocal()};
  for (const auto& [command, remote] : getRemotes())
    if (remote.machine) machines.push_back(*remote.machine);
  return machines;
}

} // namespace clreduce
