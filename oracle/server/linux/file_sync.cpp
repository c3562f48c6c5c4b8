// Turns fsync and fdatasync into no-ops, unless a preloaded library defines them. Drivers wait milliseconds to sync
// each temporary file, and those files need not survive a power failure.
#include "oracle/interposition.h"

#include <gnu/lib-names.h>

namespace {

using SyncFunction = int(int);

/// Returns the next definition of `name`, or null if that definition is in the C library.
SyncFunction* findPreloadedSync(const char* name) {
  auto* nextDefinition = clreduce::findNextDefinition<SyncFunction>(name);
  return reinterpret_cast<void*>(nextDefinition) != dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), name)
             ? nextDefinition
             : nullptr;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these functions interpose on libc
extern "C" int fsync(int descriptor) {
  static SyncFunction* const preloaded = findPreloadedSync("fsync");
  return preloaded != nullptr ? preloaded(descriptor) : 0;
}

extern "C" int fdatasync(int descriptor) {
  static SyncFunction* const preloaded = findPreloadedSync("fdatasync");
  return preloaded != nullptr ? preloaded(descriptor) : 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
