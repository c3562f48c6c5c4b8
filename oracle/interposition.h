#pragma once
// Support for symbol interposition. The oracle and the capture library define some C library functions, and the dynamic
// linker binds all libraries to those definitions. Each must call the next definition, which may be in an LD_PRELOAD
// library.

#include <dlfcn.h>
#include <fcntl.h>

namespace clreduce {

/// Returns the next definition of the function `name` in the dynamic linker's search order, or null if there is none.
template <class Function> Function* findNextDefinition(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

using OpenFunction = int(const char*, int, ...);

/// Returns true if a call of `open` with `flags` has a `mode` argument.
inline bool hasOpenMode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

} // namespace clreduce
