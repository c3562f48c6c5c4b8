#pragma once
// RAII wrappers for file descriptors, and read and write loops that retry after EINTR.

#include <unistd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace clreduce {

/// Owns a file descriptor.
class Descriptor {
public:
  Descriptor() = default;
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int get() const { return descriptor_; }
  /// Releases ownership, and returns the descriptor.
  int release() { return std::exchange(descriptor_, -1); }
  void close() {
    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  }

private:
  int descriptor_ = -1;
};

/// The two ends of a new pipe. Both are closed on exec.
struct Pipe {
  Pipe();
  Descriptor reader, writer;
};

/// Writes all `bytes` to `descriptor`. Returns false on a write error. Async-signal-safe.
bool writeAll(int descriptor, std::string_view bytes);
/// Reads `descriptor` until end of file, or until at least `maxBytes` have been read, and returns the bytes. On a read
/// error, throws a std::system_error whose message contains `description`.
std::string readAllBytes(int descriptor, size_t maxBytes = SIZE_MAX, const std::string& description = "a pipe");

} // namespace clreduce
