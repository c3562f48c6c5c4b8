#include "oracle/server/windows/process.h"

#include <psapi.h>

#include <system_error>
#include <vector>

namespace clreduce {

Handle takeHandleOwnership(HANDLE handle, const char* errorMessage) {
  if (handle == nullptr || handle == INVALID_HANDLE_VALUE)
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category(), errorMessage);
  return Handle(handle);
}

std::vector<HMODULE> listLoadedLibraries() {
  std::vector<HMODULE> modules(1024);
  DWORD byteCount = 0;
  EnumProcessModules(GetCurrentProcess(), modules.data(), static_cast<DWORD>(modules.size() * sizeof(HMODULE)),
                     &byteCount);
  modules.resize(std::min(byteCount / sizeof(HMODULE), modules.size()));
  std::erase(modules, GetModuleHandleW(nullptr));
  return modules;
}

const IMAGE_NT_HEADERS& getImageHeader(HMODULE module) {
  const auto* base = reinterpret_cast<const char*>(module);
  return *reinterpret_cast<const IMAGE_NT_HEADERS*>(base + reinterpret_cast<const IMAGE_DOS_HEADER*>(base)->e_lfanew);
}

Handle startOracleProcess(const std::string& arguments, std::array<HANDLE, 3> standardHandles, HANDLE job) {
  std::array<Handle, 3> inheritableHandles;
  for (size_t index = 0; index < standardHandles.size(); ++index) {
    DuplicateHandle(GetCurrentProcess(), standardHandles[index], GetCurrentProcess(), &standardHandles[index], 0, TRUE,
                    DUPLICATE_SAME_ACCESS);
    inheritableHandles[index] =
        takeHandleOwnership(standardHandles[index], "cannot duplicate a standard handle for a child process");
  }
  SIZE_T attributeListBytes = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &attributeListBytes);
  std::vector<char> attributes(attributeListBytes);
  STARTUPINFOEXW startupInfo{.StartupInfo = {.cb = sizeof startupInfo,
                                             .dwFlags = STARTF_USESTDHANDLES,
                                             .hStdInput = standardHandles[0],
                                             .hStdOutput = standardHandles[1],
                                             .hStdError = standardHandles[2]},
                             .lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data())};
  InitializeProcThreadAttributeList(startupInfo.lpAttributeList, 1, 0, &attributeListBytes);
  UpdateProcThreadAttribute(startupInfo.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, standardHandles.data(),
                            sizeof standardHandles, nullptr, nullptr);
  std::vector<wchar_t> executablePath(32768);
  GetModuleFileNameW(nullptr, executablePath.data(), static_cast<DWORD>(executablePath.size()));
  std::wstring commandLine = L"clreduce-oracle " + std::wstring(arguments.begin(), arguments.end());
  PROCESS_INFORMATION processInfo{};
  // The process is detached, so that it can still clean up after Ctrl-C or after the console closes.
  CreateProcessW(executablePath.data(), commandLine.data(), nullptr, nullptr, TRUE,
                 CREATE_SUSPENDED | DETACHED_PROCESS | EXTENDED_STARTUPINFO_PRESENT, nullptr, nullptr,
                 &startupInfo.StartupInfo, &processInfo);
  Handle process = takeHandleOwnership(processInfo.hProcess, "cannot start a clreduce-oracle subprocess");
  DeleteProcThreadAttributeList(startupInfo.lpAttributeList);
  if (job != nullptr) AssignProcessToJobObject(job, process.get());
  ResumeThread(Handle(processInfo.hThread).get());
  return process;
}

} // namespace clreduce
