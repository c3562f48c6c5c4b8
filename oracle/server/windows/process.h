#pragma once
// Win32 helpers for handles, modules and process creation, and the entry points of the oracle's subprocesses.

#include "common/channel.h"
#include "common/files.h"

#include <windows.h>

#include <memory>
#include <vector>

namespace clreduce {

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

/// Returns an owning wrapper for `handle`. If `handle` is invalid, throws GetLastError() with `errorMessage`.
Handle takeHandleOwnership(HANDLE handle, const char* errorMessage);
/// Returns the Win32 handle of the C runtime's `descriptor`, without transferring ownership.
inline HANDLE getDescriptorHandle(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

/// Returns the modules of this process, except the executable.
std::vector<HMODULE> listLoadedLibraries();
/// Returns the PE header of the loaded `module`.
const IMAGE_NT_HEADERS& getImageHeader(HMODULE module);

/// Starts another clreduce-oracle with `arguments`, and returns its process handle. The process inherits only
/// `standardHandles` (stdin, stdout, stderr), and joins the job object `job` unless that is null.
Handle startOracleProcess(const std::string& arguments, std::array<HANDLE, 3> standardHandles, HANDLE job = nullptr);

/// The first argument of clreduce-oracle when it runs as a worker.
inline constexpr std::string_view workerFlag = "--work";
/// The main loop of a worker: reads a `WorkerGroupSetup` and then jobs from stdin, and cleans up when stdin closes.
void runWorker();

/// Connects a compiler process to its event and output files, whose names start with `childName`.
void initializeCompilerProcess(const std::string& childName);
/// Returns the named event that requests a stack sample from the process `processId`.
Handle openStackRequestEvent(DWORD processId);
/// Returns the Linux signal number that corresponds to `exceptionCode`, or 0 if there is none.
int convertToSignal(DWORD exceptionCode);

} // namespace clreduce
