// The parts of Channel that require Unix sockets, and are therefore not built for Windows.
#include "common/channel.h"
#include "common/error.h"

#include <sys/socket.h>

#include <array>

namespace clreduce {

std::pair<Channel, Channel> Channel::createPair() {
  std::array<int, 2> descriptors{};
  checkSystemCall(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, descriptors.data()),
                  "cannot create a socket pair");
  return {Channel(Descriptor(descriptors[0])), Channel(Descriptor(descriptors[1]))};
}

bool sendAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t bytesSent = TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (bytesSent <= 0) return false;
    bytes.remove_prefix(static_cast<size_t>(bytesSent));
  }
  return true;
}

} // namespace clreduce
