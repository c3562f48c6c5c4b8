#include "oracle/server/windows/wine.h"

#include "oracle/server/system.h"
#include "oracle/server/windows/process.h"

namespace clreduce::wine {
namespace {

enum class LinuxSyscall : uint8_t { Open = 2, SignalAction = 13, Dup2 = 33 };

template <class First, class Second>
int64_t invokeLinuxSyscall(LinuxSyscall syscallNumber, First first, Second second, void* third = nullptr) {
  int64_t result = std::to_underlying(syscallNumber);
  // r10 is the fourth argument: the size of a signal set, for rt_sigaction.
  asm volatile("mov $8, %%r10; syscall"
               : "+a"(result)
               : "D"(first), "S"(second), "d"(third)
               : "rcx", "r10", "r11", "memory");
  return result;
}

std::optional<std::array<uint64_t, 4>> wineAbortAction;

} // namespace

void initializeProcess(const fs::path& stderrPath) {
  constexpr int64_t writeAppendFlags = 02001; // Linux's O_WRONLY | O_APPEND
  const auto getUnixFileName =
      reinterpret_cast<char* (*)(const wchar_t*)>(findSymbol(GetModuleHandleW(L"kernel32"), "wine_get_unix_file_name"));
  if (getUnixFileName == nullptr) return;
  invokeLinuxSyscall(LinuxSyscall::Dup2,
                     invokeLinuxSyscall(LinuxSyscall::Open, getUnixFileName(stderrPath.c_str()), writeAppendFlags),
                     STDERR_FILENO);
  invokeLinuxSyscall(LinuxSyscall::SignalAction, SIGABRT, int64_t{0}, &wineAbortAction.emplace());
}

void restoreAbortHandler() {
  if (wineAbortAction) invokeLinuxSyscall(LinuxSyscall::SignalAction, SIGABRT, &*wineAbortAction);
}

} // namespace clreduce::wine
