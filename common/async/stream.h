// Non-blocking byte streams and message channels on the event loop.
#pragma once

#include "common/channel.h"

#include <memory>

namespace clreduce {

/// A connection to another process. The event loop appends received bytes to an input buffer, and drains an output
/// queue, so no call blocks.
class AsyncStream {
public:
  /// Reads and writes `socket`. Writing after the peer has closed it raises no signal.
  explicit AsyncStream(Descriptor socket);
  /// Reads the pipe `reader` and writes the pipe `writer`, which may be empty.
  AsyncStream(Descriptor reader, Descriptor writer);
  AsyncStream(const AsyncStream&) = delete;
  AsyncStream& operator=(const AsyncStream&) = delete;
  ~AsyncStream();

  /// Queues `bytes` as one frame of a `Channel`.
  void sendFrame(std::string bytes);
  /// Closes the output, and discards the queued bytes.
  void closeOutput();

  /// Returns the bytes that have arrived. The caller removes the bytes that it has consumed.
  std::string& getInput();
  /// Returns true if the peer has closed its end, or has sent an invalid frame.
  bool isClosed() const;
  /// Returns true if `takeFrame` has a result: a complete frame has arrived, or the stream is closed.
  bool isFrameReady() const;
  /// Removes the next frame from the input and returns it. Returns `std::nullopt` if no complete frame has arrived.
  std::optional<std::string> takeFrame();
  /// Returns when input last arrived, or when the peer last accepted part of a long output.
  double getLastActivityTime() const;

  struct State;

private:
  std::shared_ptr<State> state_; ///< The stream state, which the pending I/O handlers share.
};

} // namespace clreduce
