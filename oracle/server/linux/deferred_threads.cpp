#include "oracle/server/linux/deferred_threads.h"

#include "oracle/interposition.h"
#include "oracle/server/linux/driver_threads.h"

#include <cstring>
#include <utility>
#include <vector>

namespace clreduce {
namespace {

struct DeferredThread {
  pthread_t* handle;
  void* (*body)(void*);
  void* argument;
};

std::string_view deferredLibraryPrefix;
std::vector<DeferredThread> deferredThreads;
/// The barrier at which PoCL waits once for its new threads. Waits on it return immediately, since those threads are
/// deferred.
const pthread_barrier_t* startupBarrier = nullptr;

bool shouldDeferThread(void* (*body)(void*)) {
  Dl_info symbolInfo{};
  return !deferredLibraryPrefix.empty() && dladdr(reinterpret_cast<void*>(body), &symbolInfo) != 0 &&
         std::string_view(basename(symbolInfo.dli_fname)).starts_with(deferredLibraryPrefix);
}

} // namespace

void deferLibraryThreads(std::string_view libraryPrefix) { deferredLibraryPrefix = libraryPrefix; }

void startDeferredThreads() {
  deferredLibraryPrefix = {};
  for (const auto& [handle, body, argument] : std::exchange(deferredThreads, {}))
    pthread_create(handle, nullptr, body, argument);
}

} // namespace clreduce

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these functions interpose on libc
extern "C" int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*body)(void*),
                              void* argument) {
  if (attributes != nullptr || !clreduce::shouldDeferThread(body))
    return clreduce::createDriverThread(handle, attributes, body, argument);
  clreduce::deferredThreads.push_back({handle, body, argument});
  return 0;
}

extern "C" int pthread_barrier_wait(pthread_barrier_t* barrier) {
  static auto* const nextDefinition = clreduce::findNextDefinition<int(pthread_barrier_t*)>("pthread_barrier_wait");
  if (clreduce::startupBarrier == nullptr && !clreduce::deferredThreads.empty()) clreduce::startupBarrier = barrier;
  return barrier == clreduce::startupBarrier ? 0 : nextDefinition(barrier);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
