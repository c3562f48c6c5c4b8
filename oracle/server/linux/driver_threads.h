#pragma once
// Wraps and tracks the threads that a driver creates. Each such thread can run the oracle's signal handlers regardless
// of the driver's signal mask, and its CPU time shows whether the driver compiles on it.

#include <pthread.h>

#include <array>
#include <csignal>

namespace clreduce {

inline constexpr std::array crashSignals{SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

/// Installs an alternate signal stack for the calling thread, so that handlers can run after a stack overflow.
void installSignalStack();

/// Starts a tracked thread that calls `body(argument)`. `handle`, `attributes` and the result are as for
/// pthread_create.
int createDriverThread(pthread_t* handle, const pthread_attr_t* attributes, void* (*body)(void*), void* argument);

/// Starts the measurement interval of `hasNewDriverThread` and `findCompilerThread`. Call all three functions on the
/// thread that calls the driver.
void resetThreadTimes();
/// Returns true if a thread that was created in the interval is still alive.
bool hasNewDriverThread();
/// Returns the ID of the driver thread to which the calling thread delegated its work in the interval, judged by CPU
/// time, or 0 if there is none. Async-signal-safe.
pid_t findCompilerThread();

} // namespace clreduce
