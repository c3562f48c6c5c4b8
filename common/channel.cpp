#include "common/channel.h"

namespace clreduce {
namespace {

/// Reads exactly `size` bytes into `bytes`. Returns false on end of file or a read error.
bool readExactly(int descriptor, char* bytes, size_t size) {
  while (size > 0) {
    const ssize_t bytesRead = TEMP_FAILURE_RETRY(read(descriptor, bytes, size));
    if (bytesRead <= 0) return false;
    bytes += bytesRead;
    size -= static_cast<size_t>(bytesRead);
  }
  return true;
}

} // namespace

std::string encodeFrameHeader(size_t size) {
  const auto length = static_cast<uint32_t>(size);
  return {reinterpret_cast<const char*>(&length), sizeof length};
}

bool Channel::sendFrame(std::string_view bytes) {
  const auto writeBytes = [this](std::string_view part) {
    return writer_.get() >= 0 ? writeAll(writer_.get(), part) : sendAll(getDescriptor(), part);
  };
  return bytes.size() <= maxFrameBytes && writeBytes(encodeFrameHeader(bytes.size())) && writeBytes(bytes);
}

std::optional<std::string> Channel::receiveFrame() const {
  uint32_t size = 0;
  if (!readExactly(getDescriptor(), reinterpret_cast<char*>(&size), sizeof size) || size > maxFrameBytes)
    return std::nullopt;
  std::string bytes(size, '\0');
  if (!readExactly(getDescriptor(), bytes.data(), bytes.size())) return std::nullopt;
  return bytes;
}

} // namespace clreduce
