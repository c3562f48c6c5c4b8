#include "common/descriptor.h"

#include "common/error.h"

#include <fcntl.h>

#include <array>

namespace clreduce {

Pipe::Pipe() {
  std::array<int, 2> descriptors{};
  checkSystemCall(pipe2(descriptors.data(), O_CLOEXEC), "cannot create a pipe");
  reader = Descriptor(descriptors[0]);
  writer = Descriptor(descriptors[1]);
}

std::string readAllBytes(int descriptor, size_t maxBytes, const std::string& description) {
  std::string bytes;
  std::array<char, 16384> chunk;
  for (ssize_t size = 1; size > 0 && bytes.size() < maxBytes; bytes.append(chunk.data(), static_cast<size_t>(size)))
    size =
        checkSystemCall(TEMP_FAILURE_RETRY(read(descriptor, chunk.data(), chunk.size())), "cannot read " + description);
  return bytes;
}

bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

} // namespace clreduce
