#pragma once
// The platform abstraction layer. linux/ and windows/ each implement these declarations.

#include "oracle/server/child_process.h"

#include <memory>

namespace clreduce {

/// The worker processes of one `WorkerGroupSetup`.
class WorkerGroup {
public:
  /// Blocks until all processes of the group have exited.
  virtual ~WorkerGroup() = default;

  /// Requests that all workers exit, which closes their channels.
  virtual void shutDown() = 0;
  /// Kills the worker with `processId`.
  virtual void killWorker(int processId) = 0;

  std::vector<Channel> workerChannels;
};

/// Starts `workerCount` workers for `setup`, and returns their group.
std::unique_ptr<WorkerGroup> startWorkerGroup(const WorkerGroupSetup& setup, unsigned workerCount);
/// Starts and returns a new clreduce-oracle process that runs `runCompilerProcess`.
std::unique_ptr<ChildProcess> startCompilerProcess();

/// Makes this process emit a stack trace on `ChildProcess::requestStackSample` and, if `handlesCrashes` is true, on a
/// crash. `withSymbols` adds symbol names, which is slow.
void enableStackTraces(bool withSymbols, bool handlesCrashes);
/// Called with the `status` of each OpenCL call. Terminates the process if `status` is a crash that Wine has converted
/// into a return value.
void terminateIfCrashStatus(int status);

/// True if the operating system resets a GPU after 2 s in one kernel, and halts at the sixth reset within a minute.
extern const bool resetsUnresponsiveGpu;

/// The file name of the system's ICD loader.
extern const char* const loaderName;
/// True if environment variables can restrict the ICD loader to one driver.
extern const bool loaderSupportsDriverSelection;
/// Loads the shared library `name` and returns its handle. On failure, returns null and sets `errorMessage`.
void* openLibrary(const std::string& name, std::string& errorMessage);
/// Returns the address of the symbol `name` in `library`, or null if it is not defined.
void* findSymbol(void* library, const char* name);
/// Returns the resolved path of the library `name`, or `name` itself if that library is not loaded.
std::string getLibraryPath(const std::string& name);
/// Returns the build IDs of all loaded libraries, keyed by file name.
std::map<std::string, std::string> getLoadedBuildIds();

} // namespace clreduce
