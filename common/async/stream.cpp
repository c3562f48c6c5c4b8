#include "common/async/stream.h"

#include "common/async/event_loop.h"
#include "common/clock.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include <cstring>
#include <deque>

namespace clreduce {

namespace asio = boost::asio;

struct AsyncStream::State : std::enable_shared_from_this<State> {
  using Socket = asio::local::stream_protocol::socket;

  /// Calls `operation` with the socket, or else with `pipe`.
  void useEndpoint(asio::posix::stream_descriptor& pipe, const auto& operation) {
    socket.is_open() ? operation(socket) : operation(pipe);
  }

  void startRead() {
    auto handleReadCompletion = [self = shared_from_this()](boost::system::error_code error, size_t size) {
      self->input.append(self->chunk.data(), size);
      self->lastActivityTime = getMonotonicSeconds();
      self->isClosed = self->isClosed || error.failed();
      if (!self->isClosed) self->startRead();
    };
    useEndpoint(reader, [&](auto& endpoint) {
      endpoint.async_read_some(asio::buffer(chunk), std::move(handleReadCompletion));
    });
  }

  void startWrite() {
    auto handleWriteCompletion = [self = shared_from_this()](boost::system::error_code error, size_t size) {
      self->writtenSize += size;
      if (self->writtenSize == self->output.front().size() || error) {
        self->output.pop_front();
        self->writtenSize = 0;
      } else {
        self->lastActivityTime = getMonotonicSeconds();
      }
      if (!self->output.empty()) self->startWrite();
    };
    const auto remainder = asio::buffer(output.front()) + writtenSize;
    useEndpoint(writer,
                [&](auto& endpoint) { endpoint.async_write_some(remainder, std::move(handleWriteCompletion)); });
  }

  /// Returns the size of the first frame of the input, or `std::nullopt` if its header is incomplete.
  std::optional<uint32_t> getFrameSize() const {
    uint32_t size = 0;
    if (input.size() < sizeof size) return std::nullopt;
    std::memcpy(&size, input.data(), sizeof size);
    return size;
  }

  bool hasFrame() const {
    const auto size = getFrameSize();
    return size && input.size() - sizeof *size >= *size;
  }

  Socket socket{getIoContext()};
  asio::posix::stream_descriptor reader{getIoContext()}, writer{getIoContext()};
  std::array<char, 65536> chunk;
  std::string input;
  std::deque<std::string> output;
  size_t writtenSize = 0; ///< The number of bytes of `output.front()` that have been written.
  double lastActivityTime = getMonotonicSeconds();
  bool isClosed = false;
};

AsyncStream::AsyncStream(Descriptor socket) : state_(std::make_shared<State>()) {
  state_->socket.assign({}, socket.release());
  state_->startRead();
}

AsyncStream::AsyncStream(Descriptor reader, Descriptor writer) : state_(std::make_shared<State>()) {
  state_->reader.assign(reader.release());
  if (writer.get() >= 0) state_->writer.assign(writer.release());
  state_->startRead();
}

AsyncStream::~AsyncStream() {
  boost::system::error_code ignored;
  std::ignore = state_->socket.close(ignored);
  std::ignore = state_->reader.close(ignored);
  closeOutput();
}

void AsyncStream::sendFrame(std::string bytes) {
  const bool isWriting = !state_->output.empty();
  if (bytes.size() > maxFrameBytes) {
    state_->isClosed = true;
    return;
  }
  // Header and payload form one string, so that a short frame is sent by the first write, without waiting for the event
  // loop.
  state_->output.push_back(std::move(bytes.insert(0, encodeFrameHeader(bytes.size()))));
  if (!isWriting) state_->startWrite();
}

void AsyncStream::closeOutput() {
  boost::system::error_code ignored;
  std::ignore = state_->writer.close(ignored);
}

std::string& AsyncStream::getInput() { return state_->input; }

bool AsyncStream::isClosed() const { return state_->isClosed; }

bool AsyncStream::isFrameReady() const {
  return state_->hasFrame() || state_->isClosed || state_->getFrameSize() > maxFrameBytes;
}

std::optional<std::string> AsyncStream::takeFrame() {
  if (!state_->hasFrame()) return std::nullopt;
  const uint32_t size = *state_->getFrameSize();
  std::string frame = std::exchange(state_->input, state_->input.substr(sizeof size + size));
  frame.resize(sizeof size + size);
  frame.erase(0, sizeof size);
  return frame;
}

double AsyncStream::getLastActivityTime() const { return state_->lastActivityTime; }

} // namespace clreduce
