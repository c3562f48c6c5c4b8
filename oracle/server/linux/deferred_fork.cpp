#undef _FORTIFY_SOURCE // fortified headers define open() inline

#include "oracle/server/linux/deferred_fork.h"

#include "common/build_options.h"
#include "common/clock.h"
#include "common/descriptor.h"
#include "common/error.h"
#include "oracle/interposition.h"
#include "oracle/server/events.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csetjmp>
#include <cstdarg>
#include <utility>

namespace clreduce {

namespace {

constexpr std::string_view candidatePath = "/proc/self/cwd/candidate.cl";
// The minimum time that a deferred fork must save per compile. A smaller saving does not cover the cost of the extra
// process and of restoring its files. A larger threshold disables the deferred fork for drivers that would benefit.
constexpr double minSavedSeconds = 0.025;

/// The stub source that includes the candidate. PoCL preprocesses a source in a separate step before compiling it, and
/// caches the files that it has read. Only the parser expands the macro in this no-op pragma, so only the compile step
/// reaches the #include.
constexpr std::string_view stubSourceFormat = "#pragma pack(__COUNTER__)\n#if __COUNTER__\n#include \"{}\"\n#endif\n";

/// A snapshot of the files that the driver has created in the working directory. Each forked child needs these files,
/// and may modify them.
class TemporaryFiles {
public:
  static TemporaryFiles createSnapshot() {
    TemporaryFiles temporaryFiles;
    for (const auto& entry : fs::recursive_directory_iterator("."))
      if (entry.is_directory())
        temporaryFiles.directories_.push_back(entry);
      else
        temporaryFiles.files_.push_back({entry.path(), readFileOrEmpty(entry)});
    return temporaryFiles;
  }

  void restoreFiles() const {
    for (const fs::path& directory : directories_) fs::create_directory(directory);
    for (const auto& [name, text] : files_) writeFile(name, text);
  }

private:
  std::vector<fs::path> directories_;
  std::vector<SourceFile> files_;
};

} // namespace

struct DeferredFork::State {
  Job job;
  std::function<bool(const DeferredFork&)> whilePaused;
  double startCpuSeconds;
  TemporaryFiles temporaryFiles{};
  std::jmp_buf resumePoint{};
};

namespace {

DeferredFork::State* pendingState = nullptr;

void pauseCompileAtCandidatePath(const char* path) {
  if (pendingState == nullptr || path == nullptr || path != candidatePath) return;
  DeferredFork::State* pausedState = std::exchange(pendingState, nullptr);
  const bool isMainThread = gettid() == getpid(); // a forked child has only the calling thread
  if (!isMainThread || getProcessCpuSeconds() - pausedState->startCpuSeconds < minSavedSeconds) _exit(1);
  pausedState->temporaryFiles = TemporaryFiles::createSnapshot();
  if (setjmp(pausedState->resumePoint) == 0) _exit(pausedState->whilePaused({*pausedState}) ? 0 : 1);
}

} // namespace

bool DeferredFork::supportsJob(const Job& job) {
  return job.processMode == ProcessMode::DeferredFork && !isSpirv(job.source) && job.headers.empty() &&
         !job.linkOptions && std::ranges::none_of(job.options, isPreprocessorOption);
}

void DeferredFork::pauseCompile(const Driver& driver, const Job& templateJob,
                                const std::function<bool(const DeferredFork&)>& whilePaused) {
  State initialState{{.source = fmt::format(stubSourceFormat, candidatePath), .options = templateJob.options},
                     whilePaused,
                     getProcessCpuSeconds()};
  pendingState = &initialState;
  driver.runJob(initialState.job);
  _exit(pendingState == nullptr ? 0 : 1);
}

void DeferredFork::resumeCompile(const Job& job) const {
  state.temporaryFiles.restoreFiles();
  // Clang identifies files by inode. A file on disk could reuse the inode of a file that the driver has read and
  // deleted, so the candidate is a memfd.
  const int memoryFile = checkSystemCall(memfd_create("candidate", 0), "cannot create a memfd for the candidate");
  checkSystemCall(writeAll(memoryFile, job.source) ? 0 : -1, "cannot write the candidate to its memfd");
  fs::create_symlink(fmt::format("/proc/self/fd/{}", memoryFile), candidatePath);
  state.job = job; // The driver has copied the stub source, so replacing the job is safe.
  emitStage(Stage::Build);
  // Return into the driver's `open` call without running destructors.
  std::longjmp(state.resumePoint, 1);
}

} // namespace clreduce

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these functions interpose on libc
extern "C" int open(const char* path, int flags, ...) {
  static auto* const nextDefinition = clreduce::findNextDefinition<clreduce::OpenFunction>("open");
  va_list variadicArguments;
  va_start(variadicArguments, flags);
  const unsigned mode = clreduce::hasOpenMode(flags) ? va_arg(variadicArguments, unsigned) : 0;
  va_end(variadicArguments);
  clreduce::pauseCompileAtCandidatePath(path);
  return nextDefinition(path, flags, mode);
}

extern "C" int open64(const char* path, int flags, ...) {
  static auto* const nextDefinition = clreduce::findNextDefinition<clreduce::OpenFunction>("open64");
  va_list variadicArguments;
  va_start(variadicArguments, flags);
  const unsigned mode = clreduce::hasOpenMode(flags) ? va_arg(variadicArguments, unsigned) : 0;
  va_end(variadicArguments);
  clreduce::pauseCompileAtCandidatePath(path);
  return nextDefinition(path, flags, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
