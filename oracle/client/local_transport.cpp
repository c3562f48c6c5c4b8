// Workers on this machine: a `clreduce-oracle` supervisor process, and a socket for each worker.
#include "common/async/stream.h"
#include "oracle/client/processes.h"
#include "oracle/client/worker_transport.h"

#include <csignal>
#include <deque>

namespace clreduce {
namespace {

class LocalTransport : public WorkerTransport {
public:
  LocalTransport(WorkerGroupSetup setup, unsigned workerCount) {
    WorkerSockets sockets(setup, workerCount);
    for (Channel& channel : sockets.parentEnds) streams_.emplace_back(channel.releaseDescriptor());
    auto [parentEnd, childEnd] = Channel::createPair();
    controlSocket_ = std::move(parentEnd);
    // The supervisor does not inherit standard output, so that a reader of clreduce's output never waits for it.
    supervisor_.emplace(std::vector<std::string>{findHelperExecutable("clreduce-oracle"), std::string(supervisorFlag)},
                        childEnd.getDescriptor(), STDERR_FILENO, setup.workerSockets);
    controlSocket_.send(setup);
  }

  void sendJob(unsigned workerIndex, const Job& job) override { streams_[workerIndex].sendFrame(encode(job)); }
  void cancelJob(unsigned workerIndex) override { streams_[workerIndex].sendFrame(encode(CancelMessage{})); }
  void killWorker(unsigned /*workerIndex*/, int processId) override { kill(processId, SIGKILL); }
  bool hasMessage(unsigned workerIndex) const override { return streams_[workerIndex].isFrameReady(); }
  std::optional<WorkerHello> takeHello(unsigned workerIndex) override {
    return streams_[workerIndex].takeFrame().and_then(decode<WorkerHello>);
  }
  std::optional<WorkerReply> takeReply(unsigned workerIndex, const Job& /*job*/) override {
    return streams_[workerIndex].takeFrame().and_then(decode<WorkerReply>);
  }
  void beginShutdown() override { controlSocket_.close(); }

private:
  /// The supervisor process. It is destroyed last, because it exits when `controlSocket_` closes.
  std::optional<Subprocess> supervisor_;
  Channel controlSocket_;
  std::deque<AsyncStream> streams_;
};

} // namespace

std::shared_ptr<WorkerTransport> startLocalWorkers(WorkerGroupSetup setup, unsigned workerCount) {
  return std::make_shared<LocalTransport>(std::move(setup), workerCount);
}

} // namespace clreduce
