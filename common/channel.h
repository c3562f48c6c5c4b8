#pragma once
// Message passing between clreduce's processes. Each message is one frame: a 32-bit length followed by its encoding.

#include "common/descriptor.h"
#include "common/encoding.h"

namespace clreduce {

/// The maximum frame size. A longer frame is rejected, so that a corrupt length cannot cause a huge allocation.
inline constexpr uint32_t maxFrameBytes = 1U << 30;

/// Returns the length prefix for a frame of `size` bytes.
std::string encodeFrameHeader(size_t size);

/// A blocking, bidirectional message channel over a socket or a pair of pipes.
class Channel {
public:
  Channel() = default;
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  /// Creates a channel that receives from the pipe `reader` and sends to the pipe `writer`.
  Channel(Descriptor reader, Descriptor writer) : socket_(std::move(reader)), writer_(std::move(writer)) {}
  /// Returns two channels that are connected by a Unix socket pair.
  static std::pair<Channel, Channel> createPair();

  /// Sends `message` as one frame. Returns false if the peer has disconnected or the frame exceeds `maxFrameBytes`.
  template <class Message> bool send(const Message& message) { return sendFrame(encode(message)); }

  /// Blocks until a message arrives. Returns std::nullopt if the peer has disconnected or the frame cannot be decoded.
  template <class Message> std::optional<Message> receive() {
    auto frame = receiveFrame();
    return frame ? decode<Message>(std::move(*frame)) : std::nullopt;
  }
  /// Blocks until a frame arrives, and returns its payload. Returns std::nullopt if the peer has disconnected.
  std::optional<std::string> receiveFrame() const;

  int getDescriptor() const { return socket_.get(); }
  /// Releases ownership of the socket, and returns it.
  Descriptor releaseDescriptor() { return std::move(socket_); }
  void close() { socket_.close(); }
  void closeWriter() { writer_.close(); }

private:
  bool sendFrame(std::string_view bytes);

  Descriptor socket_, writer_;
};

/// Writes all `bytes` to `socket`. Returns false, without raising SIGPIPE, if the peer has disconnected.
bool sendAll(int socket, std::string_view bytes);

} // namespace clreduce
