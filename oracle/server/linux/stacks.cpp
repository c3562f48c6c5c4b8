// Signal handlers that emit the stack trace of a compiler process on a crash or on a sample request.
#include "oracle/server/events.h"
#include "oracle/server/linux/driver_threads.h"
#include "oracle/server/linux/forked_child.h"
#include "oracle/server/system.h"
#include "oracle/signature/signature.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace clreduce {
namespace {

/// The number of innermost frames that are symbolized. It is limited because dladdr is slow.
constexpr int maxSymbolizedFrames = 40;
bool symbolizesFrames = false;

void emitFrameAtAddress(void* address, bool withSymbol) {
  Dl_info symbol{};
  if (withSymbol) dladdr(address, &symbol);
  std::pair frame(reinterpret_cast<uintptr_t>(address), symbol.dli_sname != nullptr ? symbol.dli_sname : "");
  // Find the library with dl_iterate_phdr: dladdr searches all symbols, and _dl_find_object requires glibc 2.35.
  const auto emitIfInLibrary = [](dl_phdr_info* library, size_t /*size*/, void* data) {
    const auto& [frameAddress, symbolName] = *static_cast<decltype(frame)*>(data);
    const uintptr_t offset = frameAddress - library->dlpi_addr;
    const bool isInside =
        std::ranges::any_of(std::span(library->dlpi_phdr, library->dlpi_phnum), [&](const auto& segment) {
          return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
        });
    if (isInside)
      emitStackFrame(*library->dlpi_name != 0 ? basename(library->dlpi_name) : "clreduce-oracle", offset, symbolName);
    return isInside ? 1 : 0;
  };
  dl_iterate_phdr(emitIfInLibrary, &frame);
}

/// The ID of the thread that is emitting its stack trace, or 0. Acts as a lock, since threads may crash concurrently.
std::atomic<pid_t> emittingThread = 0;

/// Emits the calling thread's stack trace for `signal`. Always inlined, because the worker expects the signal handler
/// to occupy one frame.
[[gnu::always_inline]] inline void emitCurrentStack(int signal) {
  const pid_t threadId = gettid();
  pid_t owner = 0;
  while (!emittingThread.compare_exchange_strong(owner, threadId) && owner != threadId) owner = 0, sched_yield();
  static std::array<void*, maxStackDepth> frames;
  const int depth = backtrace(frames.data(), frames.size());
  emitStackStart(signal);
  for (int index = 0; index < depth; ++index)
    emitFrameAtAddress(frames[index], symbolizesFrames && index < maxSymbolizedFrames);
  emittingThread = owner;
}

/// Emits a stack sample, or forwards `signalNumber` to the thread that is compiling. During a launch the main thread is
/// sampled, because the stacks of the threads that execute the kernel depend on that kernel.
void handleSampleSignal(int signalNumber) {
  const bool mayForward = gettid() == getpid() && getCurrentStage() != Stage::Run;
  const pid_t compilerThread = mayForward ? findCompilerThread() : 0;
  if (compilerThread == 0 || tgkill(getpid(), compilerThread, signalNumber) != 0) emitCurrentStack(noSignal);
}

std::array<struct sigaction, NSIG> driverSignalActions;
std::array<std::atomic_flag, NSIG> wasSignalEmitted;

/// Emits the stack trace, then chains to the driver's handler, which may recover: PoCL continues after a division by
/// zero.
void handleCrashSignal(int signalNumber, siginfo_t* signalInfo, void* context) {
  if (!wasSignalEmitted[signalNumber].test_and_set()) {
    if (errno == ENOMEM) emitAllocationFailure();
    emitCurrentStack(signalNumber);
  }
  const struct sigaction& driverAction = driverSignalActions[signalNumber];
  const bool hasDriverHandler = driverAction.sa_handler != SIG_DFL && driverAction.sa_handler != SIG_IGN;
  if (!hasDriverHandler || (driverAction.sa_flags & SA_RESETHAND) != 0) std::signal(signalNumber, SIG_DFL);
  if (!hasDriverHandler)
    raise(signalNumber);
  else if ((driverAction.sa_flags & SA_SIGINFO) != 0)
    driverAction.sa_sigaction(signalNumber, signalInfo, context);
  else
    driverAction.sa_handler(signalNumber);
}

} // namespace

void enableStackTraces(bool withSymbols, bool handlesCrashes) {
  symbolizesFrames = withSymbols;
  installSignalStack();
  void* firstFrame = nullptr;
  backtrace(&firstFrame, 1); // loads the unwinder now, since loading it is not async-signal-safe
  struct sigaction action{};
  action.sa_handler = handleSampleSignal;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaction(stackSampleSignal, &action, nullptr);
  for (std::atomic_flag& flag : wasSignalEmitted) flag.clear();
  resetThreadTimes();
  // Install the handlers only once. If the driver has since installed a handler that chains to `handleCrashSignal`, a
  // second installation would make the two handlers call each other forever.
  static bool isInstalled = false;
  if (!handlesCrashes || std::exchange(isInstalled, true)) return;
  action.sa_sigaction = handleCrashSignal;
  action.sa_flags = SA_ONSTACK | SA_SIGINFO | SA_NODEFER;
  for (const int signalNumber : crashSignals) sigaction(signalNumber, &action, &driverSignalActions[signalNumber]);
}

} // namespace clreduce
