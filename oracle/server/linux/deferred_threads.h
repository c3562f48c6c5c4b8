#pragma once
// Defers a driver's pthread_create calls until after a fork. A forked child has only the thread that called `fork`, so
// a driver that runs kernels on a thread pool could otherwise not launch in it.

#include <string_view>

namespace clreduce {

/// Records, and does not start, each later thread whose start routine is in a library whose file name begins with
/// `libraryPrefix`.
void deferLibraryThreads(std::string_view libraryPrefix);
/// Starts the recorded threads, and stops deferring. Call it in a forked child.
void startDeferredThreads();

} // namespace clreduce
