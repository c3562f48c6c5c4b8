#include "oracle/server/windows/fast_fail.h"

#include "oracle/server/windows/process.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace clreduce {
namespace {

void (*fastFailCallback)() = nullptr;

void patchLoadedModules();

BOOL WINAPI queryProcessorFeature(DWORD feature) {
  if (feature == PF_FASTFAIL_AVAILABLE) fastFailCallback();
  return IsProcessorFeaturePresent(feature);
}

/// Wraps a LoadLibrary variant to patch each new module. Drivers load their compiler DLL at the first build.
template <class... Arguments> struct LibraryLoader {
  template <HMODULE (*Load)(Arguments...)> static HMODULE WINAPI loadAndPatchLibrary(Arguments... arguments) {
    HMODULE module = Load(arguments...);
    if (module != nullptr) patchLoadedModules();
    return module;
  }
};

/// These wrappers serve as template arguments, because the address of an imported function is not a constant
/// expression.
HMODULE loadLibraryNarrow(LPCSTR name) { return LoadLibraryA(name); }
HMODULE loadLibraryWide(LPCWSTR name) { return LoadLibraryW(name); }
HMODULE loadLibraryNarrowEx(LPCSTR name, HANDLE file, DWORD flags) { return LoadLibraryExA(name, file, flags); }
HMODULE loadLibraryWideEx(LPCWSTR name, HANDLE file, DWORD flags) { return LoadLibraryExW(name, file, flags); }

/// Returns the address of the replacement for the imported function `name`, or 0 if it has none.
uintptr_t findImportReplacement(std::string_view name) {
  static const std::map<std::string_view, uintptr_t> replacements{
      {"IsProcessorFeaturePresent", reinterpret_cast<uintptr_t>(&queryProcessorFeature)},
      {"LoadLibraryA", reinterpret_cast<uintptr_t>(&LibraryLoader<LPCSTR>::loadAndPatchLibrary<loadLibraryNarrow>)},
      {"LoadLibraryW", reinterpret_cast<uintptr_t>(&LibraryLoader<LPCWSTR>::loadAndPatchLibrary<loadLibraryWide>)},
      {"LoadLibraryExA",
       reinterpret_cast<uintptr_t>(&LibraryLoader<LPCSTR, HANDLE, DWORD>::loadAndPatchLibrary<loadLibraryNarrowEx>)},
      {"LoadLibraryExW",
       reinterpret_cast<uintptr_t>(&LibraryLoader<LPCWSTR, HANDLE, DWORD>::loadAndPatchLibrary<loadLibraryWideEx>)}};
  const auto found = replacements.find(name);
  return found != replacements.end() ? found->second : 0;
}

void patchImportTable(HMODULE module) {
  auto* base = reinterpret_cast<char*>(module);
  const IMAGE_DATA_DIRECTORY& directory =
      getImageHeader(module).OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT];
  if (directory.VirtualAddress == 0) return;
  for (auto* library = reinterpret_cast<IMAGE_IMPORT_DESCRIPTOR*>(base + directory.VirtualAddress); library->Name != 0;
       ++library) {
    if (library->OriginalFirstThunk == 0) continue; // The library has no import name table.
    auto* address = reinterpret_cast<uintptr_t*>(base + library->FirstThunk);
    for (auto* name = reinterpret_cast<uintptr_t*>(base + library->OriginalFirstThunk); *name != 0; ++name, ++address) {
      if (IMAGE_SNAP_BY_ORDINAL(*name)) continue;
      const uintptr_t replacement = findImportReplacement(base + *name + offsetof(IMAGE_IMPORT_BY_NAME, Name));
      DWORD protection = 0;
      // Keep the page executable, since the table may share it with code that another thread is running.
      if (replacement == 0 || VirtualProtect(address, sizeof *address, PAGE_EXECUTE_READWRITE, &protection) == 0)
        continue;
      *address = replacement;
      VirtualProtect(address, sizeof *address, protection, &protection);
    }
  }
}

void patchLoadedModules() {
  // These modules are not patched, because the replacement functions call into them.
  const std::array systemModules{GetModuleHandleW(L"ntdll"), GetModuleHandleW(L"kernel32"),
                                 GetModuleHandleW(L"kernelbase")};
  static std::mutex mutex;
  for (HMODULE listedModule : listLoadedLibraries()) {
    // Increment the module's reference count, so that no other thread can unload it.
    HMODULE module = nullptr;
    if (std::ranges::count(systemModules, listedModule) > 0 ||
        GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, reinterpret_cast<LPCWSTR>(listedModule), &module) ==
            0)
      continue;
    {
      const std::scoped_lock lock(mutex);
      patchImportTable(module);
    }
    FreeLibrary(module);
  }
}

} // namespace

void interceptFastFail(void (*callback)()) {
  fastFailCallback = callback;
  patchLoadedModules();
}

} // namespace clreduce
