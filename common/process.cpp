#include "common/process.h"

#include "common/descriptor.h"
#include "common/error.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include <algorithm>
#include <cmath>
#include <csignal>

namespace clreduce {

void startTimer(int timerKind, double seconds) {
  const auto microseconds = std::max(1LL, std::llround(seconds * 1e6));
  const itimerval oneShot{.it_interval = {}, .it_value = {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(timerKind, &oneShot, nullptr);
}

std::vector<int> waitUntilReadable(std::span<const int> descriptors, double timeoutSeconds) {
  std::vector<pollfd> requests;
  for (const int descriptor : descriptors) requests.push_back({descriptor, POLLIN, 0});
  const int milliseconds = static_cast<int>(std::ceil(std::clamp(timeoutSeconds, 0.0, 1e6) * 1000));
  TEMP_FAILURE_RETRY(poll(requests.data(), requests.size(), milliseconds));
  std::vector<int> readable;
  for (const pollfd& request : requests)
    if (request.revents != 0) readable.push_back(request.fd);
  return readable;
}

int forkChild(const std::function<void()>& body) {
  if (const pid_t child = checkSystemCall(fork(), "cannot fork"); child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    body();
  } catch (const std::exception& error) {
    writeAll(STDERR_FILENO, fmt::format("clreduce: {}\n", error.what()));
    _exit(1);
  }
  _exit(0);
}

} // namespace clreduce
