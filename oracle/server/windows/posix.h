#pragma once
// The POSIX compatibility layer, force-included in every source file of the Windows build. Defines the POSIX names that
// the shared code uses, and Linux's signal numbers, which the remote protocol uses.

#define NOMINMAX
#define WIN32_LEAN_AND_MEAN

#include <fcntl.h>
#include <io.h>

#include <csignal>

#define O_CLOEXEC (O_NOINHERIT | O_BINARY)
#define TEMP_FAILURE_RETRY(call) (call)

#undef SIGABRT
#define SIGABRT SIGABRT_COMPAT
#define SIGHUP 1
#define SIGTRAP 5
#define SIGBUS 7
#define SIGKILL 9
#define SIGSYS 31

inline int open(const wchar_t* path, int flags, int mode = 0) { return _wopen(path, flags, mode & 0600); }
inline int fdatasync(int descriptor) { return _commit(descriptor); }
inline int pipe2(int* descriptors, int flags) { return _pipe(descriptors, 1 << 16, flags); }
char* mkdtemp(char* pattern);
const char* strsignal(int signalNumber);
