// Emits the stack trace of a compiler process on an exception or on a sample request. A dedicated thread unwinds the
// stack, because the crashed thread may have exhausted its own.
#include "oracle/server/events.h"
#include "oracle/server/system.h"
#include "oracle/server/windows/fast_fail.h"
#include "oracle/server/windows/process.h"
#include "oracle/server/windows/wine.h"
#include "oracle/signature/signature.h"

#include <fmt/format.h>
#include <psapi.h>
#include <tlhelp32.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <thread>

namespace clreduce {
namespace {

constexpr DWORD abortCode = 0x40000015; // STATUS_FATAL_APP_EXIT
constexpr DWORD wineAbortCode = 0x80000101;
constexpr int crtAbortSignal = 22;

struct CrashState {
  std::mutex mutex;
  Handle crashEvent{CreateEventW(nullptr, FALSE, FALSE, nullptr)},
      emittedEvent{CreateEventW(nullptr, FALSE, FALSE, nullptr)};
  CONTEXT context{};
  int signal = 0;
  std::array<std::atomic_flag, SIGSYS> wasSignalEmitted;
};
CrashState* crashState = nullptr;

void emitStackFrames(CONTEXT context) {
  for (size_t depth = 0; depth < maxStackDepth; ++depth) {
    DWORD64 base = 0;
    RUNTIME_FUNCTION* function = RtlLookupFunctionEntry(context.Rip, &base, nullptr);
    MEMORY_BASIC_INFORMATION region{};
    VirtualQuery(reinterpret_cast<void*>(context.Rip), &region, sizeof region);
    // GetModuleFileName could deadlock on a lock that the stopped thread owns.
    if (std::array<char, 1024> path{};
        region.Type == MEM_IMAGE &&
        GetMappedFileNameA(GetCurrentProcess(), region.AllocationBase, path.data(), path.size() - 1) > 0) {
      const std::string_view name = path.data();
      emitStackFrame(region.AllocationBase == GetModuleHandleW(nullptr) ? "clreduce-oracle"
                                                                        : name.substr(name.rfind('\\') + 1),
                     context.Rip - reinterpret_cast<uintptr_t>(region.AllocationBase), "");
    }
    if (function != nullptr) {
      void* handlerData = nullptr;
      DWORD64 frame = 0;
      RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &handlerData, &frame, nullptr);
    } else if (depth == 0 && ReadProcessMemory(GetCurrentProcess(), reinterpret_cast<void*>(context.Rsp), &context.Rip,
                                               sizeof context.Rip, nullptr) != 0) {
      context.Rsp += sizeof context.Rip; // a leaf function has only its return address on the stack
    } else {
      return;
    }
  }
}

void emitThreadSample(HANDLE thread) {
  CONTEXT context{.ContextFlags = CONTEXT_FULL};
  SuspendThread(thread);
  GetThreadContext(thread, &context);
  emitStackStart(noSignal);
  // Emit placeholders for the two signal handler frames that a sample has on Linux.
  for (int frame = 0; frame < 2; ++frame) emitStackFrame("clreduce-oracle", 0, "");
  emitStackFrames(context);
  ResumeThread(thread);
}

uint64_t getThreadTime(HANDLE thread) {
  FILETIME creation{};
  FILETIME exit{};
  FILETIME kernel{};
  FILETIME user{};
  GetThreadTimes(thread, &creation, &exit, &kernel, &user);
  return std::bit_cast<uint64_t>(kernel) + std::bit_cast<uint64_t>(user);
}

/// Returns the thread that uses the most CPU time in a short interval, or null if no thread uses more than `caller`.
Handle findCompilerThread(HANDLE caller) {
  constexpr DWORD intervalMilliseconds = 50; // three ticks of the thread CPU clock
  std::vector<std::pair<Handle, uint64_t>> startTimes;
  const Handle snapshot(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 entry{.dwSize = sizeof entry};
  for (BOOL hasEntry = Thread32First(snapshot.get(), &entry); hasEntry != 0;
       hasEntry = Thread32Next(snapshot.get(), &entry)) {
    if (entry.th32OwnerProcessID != GetCurrentProcessId() || entry.th32ThreadID == GetCurrentThreadId() ||
        entry.th32ThreadID == GetThreadId(caller))
      continue;
    auto& [thread, time] = startTimes.emplace_back(OpenThread(THREAD_ALL_ACCESS, FALSE, entry.th32ThreadID), 0);
    time = getThreadTime(thread.get());
  }
  if (startTimes.empty()) return nullptr;
  const uint64_t callerStartTime = getThreadTime(caller);
  Sleep(intervalMilliseconds);
  uint64_t maxTime = getThreadTime(caller) - callerStartTime;
  Handle busiestThread;
  for (auto& [thread, startTime] : startTimes) {
    const uint64_t time = getThreadTime(thread.get()) - startTime;
    if (time <= maxTime) continue;
    maxTime = time;
    busiestThread = std::move(thread);
  }
  return busiestThread;
}

void runStackTraceThread(HANDLE mainThread) {
  const Handle request = openStackRequestEvent(GetCurrentProcessId());
  for (const std::array events{request.get(), crashState->crashEvent.get()};;) {
    if (WaitForMultipleObjects(events.size(), events.data(), FALSE, INFINITE) == WAIT_OBJECT_0) {
      const Handle compilerThread = getCurrentStage() != Stage::Run ? findCompilerThread(mainThread) : nullptr;
      emitThreadSample(compilerThread != nullptr ? compilerThread.get() : mainThread);
      continue;
    }
    emitStackStart(crashState->signal);
    emitStackFrames(crashState->context);
    SetEvent(crashState->emittedEvent.get());
  }
}

void emitCrashStack(int signal, const CONTEXT& context) {
  constexpr DWORD timeoutMilliseconds = 2000;
  if (crashState->wasSignalEmitted[signal].test_and_set()) return;
  const std::scoped_lock lock(crashState->mutex);
  crashState->signal = signal;
  crashState->context = context;
  SignalObjectAndWait(crashState->crashEvent.get(), crashState->emittedEvent.get(), timeoutMilliseconds, FALSE);
}

[[noreturn]] void terminateWithCode(DWORD exceptionCode) {
  TerminateProcess(GetCurrentProcess(), exceptionCode);
  std::unreachable();
}

/// Emits the stack trace of `exception`, and lets the driver's handlers run. Ignores user-defined exceptions, which
/// include the C++ exceptions that drivers throw in normal operation.
LONG WINAPI handleFirstChanceException(EXCEPTION_POINTERS* exception) {
  constexpr DWORD userDefinedFlag = 1 << 29;
  const DWORD exceptionCode = exception->ExceptionRecord->ExceptionCode;
  if (exceptionCode == wineAbortCode) terminateWithCode(exceptionCode); // Linux frames cannot be unwound
  if (convertToSignal(exceptionCode) != 0 && (exceptionCode & userDefinedFlag) == 0)
    emitCrashStack(convertToSignal(exceptionCode), *exception->ContextRecord);
  if (exceptionCode == STATUS_STACK_OVERFLOW) terminateWithCode(exceptionCode); // no stack is left for other handlers
  return EXCEPTION_CONTINUE_SEARCH;
}

LONG WINAPI handleUnhandledException(EXCEPTION_POINTERS* exception) {
  const DWORD exceptionCode = exception->ExceptionRecord->ExceptionCode;
  emitCrashStack(convertToSignal(exceptionCode) != 0 ? convertToSignal(exceptionCode) : SIGABRT,
                 *exception->ContextRecord);
  terminateWithCode(convertToSignal(exceptionCode) != 0 ? exceptionCode : abortCode);
}

void emitAbortStack() {
  CONTEXT context{};
  RtlCaptureContext(&context);
  emitCrashStack(SIGABRT, context);
}

void handleAbortSignal(int /*signal*/) {
  emitAbortStack();
  terminateWithCode(abortCode);
}

/// Disables buffering in the Universal CRT. A driver that links it has separate stdout and stderr streams.
void disableUniversalCrtBuffers() {
  HMODULE runtime = GetModuleHandleW(L"ucrtbase");
  if (runtime == nullptr) return;
  const auto getStream = reinterpret_cast<FILE* (*)(unsigned)>(findSymbol(runtime, "__acrt_iob_func"));
  for (const unsigned descriptor : {STDOUT_FILENO, STDERR_FILENO})
    reinterpret_cast<decltype(&setvbuf)>(findSymbol(runtime, "setvbuf"))(getStream(descriptor), nullptr, _IONBF, 0);
}

} // namespace

int convertToSignal(DWORD exceptionCode) {
  constexpr DWORD heapCorruptionCode = 0xC0000374;
  constexpr DWORD cppExceptionCode = 0xE06D7363;
  switch (exceptionCode) {
  case STATUS_ACCESS_VIOLATION:
  case STATUS_STACK_OVERFLOW: return SIGSEGV;
  case abortCode:
  case wineAbortCode:
  case heapCorruptionCode:
  case cppExceptionCode:
  case STATUS_STACK_BUFFER_OVERRUN: return SIGABRT; // the exception code of __fastfail
  case STATUS_ILLEGAL_INSTRUCTION:
  case STATUS_PRIVILEGED_INSTRUCTION: return SIGILL;
  case STATUS_BREAKPOINT: return SIGTRAP;
  case STATUS_IN_PAGE_ERROR:
  case STATUS_DATATYPE_MISALIGNMENT: return SIGBUS;
  default:
    return exceptionCode >= STATUS_FLOAT_DENORMAL_OPERAND && exceptionCode <= STATUS_INTEGER_OVERFLOW ? SIGFPE : 0;
  }
}

/// Wine returns the exception code of a crash in a Linux driver as the call's result, with the driver's locks still
/// held.
void terminateIfCrashStatus(int status) {
  if (convertToSignal(static_cast<DWORD>(status)) != 0) terminateWithCode(static_cast<DWORD>(status));
}

Handle openStackRequestEvent(DWORD processId) {
  return takeHandleOwnership(
      CreateEventA(nullptr, FALSE, FALSE, fmt::format("Local\\clreduce-stack-{}", processId).c_str()),
      "cannot create the event for stack sample requests");
}

void enableStackTraces(bool /*withSymbols*/, bool handlesCrashes) {
  if (crashState == nullptr) {
    crashState = new CrashState;
    std::thread(runStackTraceThread, OpenThread(THREAD_ALL_ACCESS, FALSE, GetCurrentThreadId())).detach();
    if (handlesCrashes) AddVectoredExceptionHandler(0, handleFirstChanceException);
    SetUnhandledExceptionFilter(handleUnhandledException);
    interceptFastFail(emitAbortStack);
  }
  for (std::atomic_flag& flag : crashState->wasSignalEmitted) flag.clear();
  wine::restoreAbortHandler();
  disableUniversalCrtBuffers();
  // Each C runtime has its own SIGABRT handler, and its own dialog box for failed assertions.
  for (const wchar_t* name : {L"msvcrt", L"ucrtbase"}) {
    HMODULE runtime = GetModuleHandleW(name);
    if (runtime == nullptr) continue;
    reinterpret_cast<decltype(&std::signal)>(findSymbol(runtime, "signal"))(crtAbortSignal, handleAbortSignal);
    reinterpret_cast<decltype(&_set_error_mode)>(findSymbol(runtime, "_set_error_mode"))(_OUT_TO_STDERR);
  }
}

} // namespace clreduce
