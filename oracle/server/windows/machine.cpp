// The Windows implementation of `Machine::detectLocal` and of the shared library functions of system.h.
#include "oracle/machine.h"

#include "oracle/server/system.h"
#include "oracle/server/windows/process.h"

#include <fmt/format.h>
#include <psapi.h>

#include <thread>

namespace clreduce {

const char* const loaderName = "OpenCL.dll";
// The loader ignores the variables in an elevated process, and older loaders always ignore them.
const bool loaderSupportsDriverSelection = false;
const bool resetsUnresponsiveGpu = true;

Machine Machine::detectLocal() {
  MEMORYSTATUSEX memory{.dwLength = sizeof memory};
  GlobalMemoryStatusEx(&memory);
  HMODULE ntdll = GetModuleHandleW(L"ntdll");
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  // GetVersionEx reports an older version for compatibility.
  reinterpret_cast<LONG (*)(OSVERSIONINFOW*)>(findSymbol(ntdll, "RtlGetVersion"))(&version);
  const auto getWineVersion = reinterpret_cast<const char* (*)()>(findSymbol(ntdll, "wine_get_version"));
  const auto getVariable = [](const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; };
  return {.coreCount = std::thread::hardware_concurrency(),
          .availableBytes = memory.ullAvailPhys,
          .operatingSystem = fmt::format("{}Windows {}.{}.{} x86_64",
                                         getWineVersion != nullptr ? fmt::format("Wine {} as ", getWineVersion()) : "",
                                         version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber),
          .userName = getVariable("USERNAME"),
          .hostName = getVariable("COMPUTERNAME"),
          .isWindows = true,
          .driverLibraries = {loaderName},
          .driverVariables = clreduce::getDriverVariables()};
}

void* openLibrary(const std::string& name, std::string& errorMessage) {
  HMODULE library =
      LoadLibraryExW(fs::path(name).c_str(), nullptr, fs::path(name).is_absolute() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0);
  if (library == nullptr) errorMessage = std::system_category().message(static_cast<int>(GetLastError()));
  return library;
}

void* findSymbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

std::string getLibraryPath(const std::string& name) {
  std::array<wchar_t, 1024> path{};
  HMODULE library = GetModuleHandleW(fs::path(name).c_str());
  return library != nullptr && GetModuleFileNameW(library, path.data(), path.size() - 1) > 0
             ? fs::path(path.data()).string()
             : name;
}

/// Returns each module's time stamp and image size as its build ID, which is the key that symbol servers use.
std::map<std::string, std::string> getLoadedBuildIds() {
  std::map<std::string, std::string> buildIds;
  for (HMODULE module : listLoadedLibraries()) {
    const IMAGE_NT_HEADERS* header = &getImageHeader(module);
    std::array<char, MAX_PATH> name{};
    GetModuleBaseNameA(GetCurrentProcess(), module, name.data(), name.size() - 1);
    buildIds[name.data()] =
        fmt::format("{:08X}{:x}", header->FileHeader.TimeDateStamp, header->OptionalHeader.SizeOfImage);
  }
  return buildIds;
}

} // namespace clreduce
