#pragma once
// Workarounds for Wine, under which the drivers are Linux libraries. These functions have no effect on Windows.

#include "common/files.h"

namespace clreduce::wine {

/// Redirects the Linux stderr to `stderrPath`, and saves Wine's SIGABRT handler. Call it before loading a driver.
void initializeProcess(const fs::path& stderrPath);
/// Restores Wine's SIGABRT handler. Call it after loading a driver: if LLVM's handler receives the signal, Wine reports
/// exit status 0.
void restoreAbortHandler();

} // namespace clreduce::wine
