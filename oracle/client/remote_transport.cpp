// Workers on a remote machine, multiplexed over its `Connection`.
#include "oracle/client/connection.h"
#include "oracle/client/worker_transport.h"

namespace clreduce {
namespace {

class RemoteTransport : public WorkerTransport {
public:
  RemoteTransport(WorkerGroupSetup setup, unsigned workerCount)
      : connection_(Connection::getOrConnect(setup.target.remoteCommand)),
        groupId_(connection_->startGroup(std::move(setup), workerCount)) {}
  ~RemoteTransport() override { connection_->shutDownGroup(groupId_); }

  void sendJob(unsigned workerIndex, const Job& job) override {
    connection_->sendRequest({.kind = RemoteRequest::Kind::SendJob, .worker = {groupId_, workerIndex}, .job = job});
  }
  void cancelJob(unsigned workerIndex) override {
    connection_->sendRequest({RemoteRequest::Kind::CancelJob, {groupId_, workerIndex}});
  }
  void killWorker(unsigned workerIndex, int /*processId*/) override {
    connection_->sendRequest({RemoteRequest::Kind::KillWorker, {groupId_, workerIndex}});
  }
  bool hasMessage(unsigned workerIndex) const override { return connection_->hasMessage({groupId_, workerIndex}); }
  std::optional<WorkerHello> takeHello(unsigned workerIndex) override {
    auto hello = decode<WorkerHello>(connection_->takeMessage({groupId_, workerIndex}));
    if (!hello) return std::nullopt;
    for (std::string& restriction : hello->unenforcedRestrictions) restriction = replaceControlCharacters(restriction);
    return hello;
  }
  std::optional<WorkerReply> takeReply(unsigned workerIndex, const Job& job) override {
    return decodeAndValidateReply(connection_->takeMessage({groupId_, workerIndex}), job);
  }
  bool isDisconnected() const override { return connection_->isDisconnected(); }

private:
  std::shared_ptr<Connection> connection_;
  uint32_t groupId_;
};

} // namespace

std::shared_ptr<WorkerTransport> startRemoteWorkers(WorkerGroupSetup setup, unsigned workerCount) {
  return std::make_shared<RemoteTransport>(std::move(setup), workerCount);
}

} // namespace clreduce
