#pragma once
// The unit of work that the oracle executes: one compilation or kernel launch, with its inputs and resource limits.

#include "common/files.h"
#include "common/launch.h"
#include "common/spirv.h"
#include "common/string_utils.h"
#include "oracle/execution_result.h"
#include "oracle/target.h"

#include <memory>
#include <optional>

namespace clreduce {

struct Limits {
  double timeoutSeconds = 120;
  /// The limit on the resident memory of the whole process tree.
  uint64_t memoryBytes = uint64_t{4} << 30;
  /// True if the job is expected to exceed `memoryBytes`, so that a first attempt with a share of the memory would be
  /// wasted.
  bool reservesFullMemory = false;

  template <class Archive> void serialize(Archive& archive) { archive(timeoutSeconds, memoryBytes); }
};

/// Selects the process in which a device compiles. A command or a script always runs in a new process.
enum class ProcessMode : uint8_t {
  /// A new process for each job.
  New,
  /// Like `New`, but afterwards a spare process loads the driver and waits for the next job that needs a new process.
  NewWithSpare,
  /// One process is reused until a job fails. Few drivers can launch kernels in a fork, and NVIDIA's forks may hang
  /// after a successful compilation.
  Reused,
  /// A fork of a process that has loaded the driver and compiled once, which avoids the cost of loading it again.
  Forked,
  /// A fork of a compilation that is paused after the driver's own headers. Falls back to `Forked` if the driver does
  /// not support that.
  DeferredFork,
};

/// One compilation or kernel launch. It contains all its inputs, so it does not depend on the file system.
struct Job {
  std::string source{}; ///< The program, as OpenCL C source or a SPIR-V module.
  std::vector<SourceFile> headers{};
  /// The build options. `-I` directories refer to the paths in `headers`.
  std::vector<std::string> options{};
  Stage lastStage = Stage::Reload;
  Limits limits{};
  ProcessMode processMode = ProcessMode::New;
  bool listsDevices = false; ///< If true, the job lists the devices instead of compiling.
  bool returnsFiles = false; ///< If true, the result contains the files that the compiler writes.
  /// If set, the program is compiled and linked instead of built.
  std::optional<std::string> linkOptions{};
  std::vector<std::string> linkedSources{};
  /// The launch to run if `lastStage` is Stage::Run. It is shared, because the argument data may be large.
  std::shared_ptr<Launch> launch{};
  std::optional<Range> localSize{}; ///< A local size that overrides the local size of `launch`.
  /// If true, launches the program that is rebuilt from the first program's binary.
  bool launchesReloadedProgram = false;

  /// Returns the stages that this job executes, in order. A launch skips the stages between the build and the run,
  /// unless `launchesReloadedProgram` is true.
  std::vector<Stage> getStages() const {
    std::vector<Stage> result{linkOptions ? Stage::Compile : Stage::Build};
    if (linkOptions && lastStage != Stage::Compile) result.push_back(Stage::Link);
    // a library has no kernels
    if (linkOptions && linkOptions->contains("-create-library")) return result;
    for (const Stage stage : {Stage::Binary, Stage::Kernels, Stage::Reload})
      if (stage <= lastStage && (!launch || launchesReloadedProgram)) result.push_back(stage);
    if (launch) result.push_back(Stage::Run);
    return result;
  }

  template <class Archive> void serialize(Archive& archive) {
    archive(source, headers, options, lastStage, limits, processMode, listsDevices, returnsFiles, linkOptions,
            linkedSources, launch, localSize, launchesReloadedProgram);
  }
};

/// Returns a job that runs the health-check kernel up to `lastStage`. Every working compiler builds that kernel, even
/// without built-in functions, and every working device runs it.
inline Job createHealthCheckJob(Stage lastStage = Stage::Reload) {
  Job job{.source = "__kernel void harmless(__global int *out) { *out = 1; }\n", .lastStage = lastStage};
  if (lastStage == Stage::Run)
    job.launch = std::make_shared<Launch>(Launch{.kernel = {"harmless", {{"out", Parameter::Kind::Buffer, true}}},
                                                 .arguments = {{Scalar::Int, 4, encodeNumber(0)}}});
  return job;
}

} // namespace clreduce
