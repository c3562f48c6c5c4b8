// The Linux implementation of the shared library functions of system.h.
#include "oracle/server/system.h"

#include <boost/algorithm/hex.hpp>
#include <dlfcn.h>
#include <link.h>

namespace clreduce {

const char* const loaderName = "libOpenCL.so.1";
const bool loaderSupportsDriverSelection = true;
const bool resetsUnresponsiveGpu = false;

void* openLibrary(const std::string& name, std::string& errorMessage) {
  void* library = dlopen(name.c_str(), RTLD_NOW | (name == loaderName ? RTLD_GLOBAL : RTLD_LOCAL));
  if (library == nullptr) errorMessage = dlerror();
  return library;
}

void* findSymbol(void* library, const char* name) { return dlsym(library, name); }

void terminateIfCrashStatus(int /*status*/) {}

std::string getLibraryPath(const std::string& name) {
  link_map* linkMap = nullptr;
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  std::error_code ignoredError;
  return handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&linkMap)) == 0
             ? fs::canonical(linkMap->l_name, ignoredError).string()
             : name;
}

std::map<std::string, std::string> getLoadedBuildIds() {
  std::map<std::string, std::string> buildIds;
  const auto addBuildId = [](dl_phdr_info* library, size_t /*size*/, void* data) {
    // In an ELF note, the type (NT_GNU_BUILD_ID) and the owner directly follow the size of the build ID.
    constexpr std::string_view noteTypeAndOwner("\3\0\0\0GNU\0", 8);
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_NOTE || *library->dlpi_name != '/') continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* segmentStart = reinterpret_cast<const char*>(library->dlpi_addr + segment.p_vaddr);
      const std::string_view notes(segmentStart, segment.p_memsz);
      if (const size_t typeOffset = notes.find(noteTypeAndOwner, sizeof(uint32_t));
          typeOffset != std::string_view::npos)
        (*static_cast<decltype(buildIds)*>(data))[basename(library->dlpi_name)] =
            boost::algorithm::hex_lower(std::string(notes.substr(
                typeOffset + noteTypeAndOwner.size(), decodeNumber<uint32_t>(notes, typeOffset - sizeof(uint32_t)))));
    }
    return 0;
  };
  dl_iterate_phdr(addBuildId, &buildIds);
  return buildIds;
}

} // namespace clreduce
