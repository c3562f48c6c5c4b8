#include "oracle/server/relay.h"

#include "common/clock.h"
#include "common/error.h"
#include "oracle/server/relayed_worker_group.h"

#include <boost/scope_exit.hpp>

#include <atomic>
#include <future>
#include <list>
#include <thread>

namespace clreduce {

void runRelay() {
  // A lost network connection produces no EOF. A shorter timeout could end a connection that has only stalled, and a
  // longer one keeps orphaned workers alive.
  constexpr double heartbeatTimeoutSeconds = 300;
  if (isatty(STDIN_FILENO) != 0)
    throw Error(ExitCode::UsageError, "stdin is a terminal. Start this program with clreduce --oracle 'CMD', where CMD "
                                      "allocates no terminal (for example, ssh -T)");
  writeAll(STDOUT_FILENO, getHandshakeLine());
  sendResponse({RemoteResponse::Kind::MachineInfo, {}, encode(Machine::detectLocal())});
  static std::atomic<double> lastRequestTime = getMonotonicSeconds();
  std::thread([] {
    while (getMonotonicSeconds() - lastRequestTime < heartbeatTimeoutSeconds)
      std::this_thread::sleep_for(std::chrono::seconds(5));
    _exit(1);
  }).detach();

  Channel requestChannel{Descriptor(STDIN_FILENO)};
  BlobCache blobCache;
  std::map<uint32_t, std::unique_ptr<RelayedWorkerGroup>> groups;
  std::list<std::future<void>> pendingShutdowns;
  const auto shutDownAsync = [&](std::unique_ptr<RelayedWorkerGroup> group) {
    group->shutDown();
    pendingShutdowns.remove_if([](const std::future<void>& shutdown) {
      return shutdown.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    pendingShutdowns.push_back(
        std::async(std::launch::async, [ownedGroup = std::move(group)]() mutable { ownedGroup.reset(); }));
  };
  BOOST_SCOPE_EXIT_ALL(&) {
    for (auto& [id, group] : groups) shutDownAsync(std::move(group));
  };
  while (auto request = requestChannel.receive<RemoteRequest>()) {
    lastRequestTime = getMonotonicSeconds();
    const auto [groupId, slot] = request->worker;
    switch (request->kind) {
    case RemoteRequest::Kind::Ping: sendResponse({RemoteResponse::Kind::Pong}); break;
    case RemoteRequest::Kind::StartGroup:
      groups.emplace(groupId, std::make_unique<RelayedWorkerGroup>(*request));
      break;
    case RemoteRequest::Kind::SendJob:
      blobCache.unpackJob(request->job.value(), request->blobIds);
      groups.at(groupId)->submitJob(slot, std::move(*request->job));
      break;
    case RemoteRequest::Kind::CancelJob: groups.at(groupId)->cancelJob(slot); break;
    case RemoteRequest::Kind::KillWorker: groups.at(groupId)->killWorker(slot); break;
    case RemoteRequest::Kind::ShutDownGroup: shutDownAsync(std::move(groups.extract(groupId).mapped())); break;
    case RemoteRequest::Kind::Disconnect: return;
    }
  }
}

} // namespace clreduce
