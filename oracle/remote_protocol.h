#pragma once

// The protocol between clreduce and a remote clreduce-oracle, over the oracle's standard input and output. The oracle
// first sends a handshake line and its Machine. Everything after the handshake line is framed, and multiplexes the
// messages of protocol.h for all workers.

#include "oracle/machine.h"
#include "oracle/protocol.h"

#include <unordered_map>

namespace clreduce {

/// The ID of a worker group and the index of a slot in that group. clreduce treats each slot as one worker.
using WorkerId = std::pair<uint32_t, uint32_t>;

/// A message from clreduce to the remote oracle.
struct RemoteRequest {
  enum class Kind : uint8_t { Ping, StartGroup, SendJob, CancelJob, KillWorker, ShutDownGroup, Disconnect };
  Kind kind = Kind::Ping;
  WorkerId worker{};        ///< The addressed worker. For StartGroup, the second element is the slot count.
  uint32_t workerCount = 0; ///< The number of workers that StartGroup starts.
  std::optional<WorkerGroupSetup> setup{};
  std::optional<Job> job{};
  std::vector<uint32_t> blobIds{}; ///< The blob IDs that `BlobCache::packJob` returned for `job`.

  template <class Archive> void serialize(Archive& archive) { archive(kind, worker, workerCount, setup, job, blobIds); }
};

/// A message from the remote oracle to clreduce.
struct RemoteResponse {
  enum class Kind : uint8_t { Pong, MachineInfo, WorkerMessage, WorkerExited };
  Kind kind = Kind::Pong;
  WorkerId worker{};
  std::string message{};

  template <class Archive> void serialize(Archive& archive) { archive(kind, worker, message); }
};

/// Returns the handshake line. It contains the version and a digest that changes with the layout of any message.
std::string getHandshakeLine();

/// An incremental parser for the remote oracle's output: it finds the handshake line, then splits the rest into
/// responses.
class StreamReader {
public:
  /// Appends the received `bytes` to the input buffer.
  void appendBytes(std::string_view bytes) { pendingBytes_ += bytes; }
  /// Returns the next response, or std::nullopt if it is still incomplete. Throws if the input violates the protocol.
  std::optional<RemoteResponse> readResponse();

private:
  bool consumeHandshake();

  std::string pendingBytes_;
  bool hasHandshake_ = false;
};

/// Deduplicates headers and argument buffers, so that each is transmitted once. Each side has a cache, and the two stay
/// identical because they process the same jobs in the same order.
class BlobCache {
public:
  /// Clears each blob of `job` that the receiver has cached. Returns one ID for each blob, which is 0 if the blob is
  /// transmitted.
  std::vector<uint32_t> packJob(Job& job);
  /// Restores the blobs of `job` from the `blobIds` that `packJob` returned, and caches the transmitted blobs.
  void unpackJob(Job& job, const std::vector<uint32_t>& blobIds);

private:
  /// Returns pointers to the blobs of `job`, after giving it a private copy of its launch. Clears the cache if it is
  /// full.
  std::vector<std::string*> prepareBlobs(Job& job);
  void addBlob(const std::string& blob);

  std::unordered_map<std::string, uint32_t> idsByBlob_;
  std::vector<const std::string*> blobs_;
  size_t totalBytes_ = 0;
};

/// Decodes the untrusted worker reply `message`, and sanitizes its file names and identifying strings. Returns
/// std::nullopt if it is malformed or inconsistent with `job`.
std::optional<WorkerReply> decodeAndValidateReply(std::string message, const Job& job);
/// Returns `text` with each control character replaced by a space, so that it is safe to print on a terminal.
std::string replaceControlCharacters(std::string text);

} // namespace clreduce
