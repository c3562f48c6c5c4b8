#include "reducer/interestingness/reference_jobs.h"

#include "common/error.h"
#include "oracle/client/devices.h"
#include "passes/frontend/test_case.h"

#include <fmt/format.h>

namespace clreduce {
namespace {

uint64_t findLargestDivisor(uint64_t dividend, uint64_t upperBound) {
  for (upperBound = std::min(upperBound, dividend); dividend % upperBound != 0;) --upperBound;
  return upperBound;
}

} // namespace

Target createOclgrindTarget(bool enablesChecks, bool isSandboxed) {
  const auto library = findTargetByName("oclgrind");
  if (!library)
    throw Error(
        ExitCode::OracleUnavailable,
        "running kernels requires Oclgrind to check for undefined behaviour, but Oclgrind is not installed. Install it "
        "(Debian: oclgrind), or skip the check with --no-ub-check");
  Environment variables{{"OCLGRIND_MAX_WGSIZE", "1048576"},
                        {"OCLGRIND_GLOBAL_MEM_SIZE", std::to_string(32 * maxArgumentBytes)},
                        {"OCLGRIND_LOCAL_MEM_SIZE", std::to_string(maxArgumentBytes)},
                        {"OCLGRIND_CONSTANT_MEM_SIZE", std::to_string(maxArgumentBytes)}};
  for (const char* name : {"OCLGRIND_DATA_RACES", "OCLGRIND_UNINITIALIZED", "OCLGRIND_MAX_ERRORS"})
    variables[name] = enablesChecks ? "1" : "";
  for (const char* name : {"OCLGRIND_QUICK", "OCLGRIND_LOG", "OCLGRIND_INTERACTIVE", "OCLGRIND_INST_COUNTS"})
    variables[name] = "";
  return {*library, variables, isSandboxed};
}

Job createReferenceJob(const std::string& text, const Job& baseJob, bool isSimulated) {
  const TestCase preprocessed(text);
  Job job{.source = preprocessed.getMainSource(),
          .options = preprocessed.getOptions(),
          .lastStage = Stage::Run,
          .limits = baseJob.limits,
          .processMode = ProcessMode::Reused,
          .linkOptions = preprocessed.getLinkOptions(),
          .launch = baseJob.launch};
  for (SourceFile& linked : preprocessed.getLinkedSources()) job.linkedSources.push_back(std::move(linked.text));
  std::erase_if(job.options, [](const std::string& option) { return !option.starts_with("-cl-std="); });
  job.options.emplace_back("-w");
  if (!isSimulated) return job;
  job.options.emplace_back("-cl-opt-disable");
  // Oclgrind 21.10 cannot build OpenCL C 3.0. Version 2.0 includes the features that are optional in 3.0.
  std::ranges::replace(job.options, std::string("-cl-std=CL3.0"), std::string("-cl-std=CL2.0"));
  return job;
}

std::vector<Range> getAlternativeLocalSizes(const Launch& launch, uint64_t maxWorkItems) {
  std::vector<Range> sizes;
  if (launch.geometry.local != Range{} || launch.kernel.requiredWorkGroupSize != Range{}) return sizes;
  const Range& global = launch.geometry.global;
  for (const uint64_t upperBound :
       {maxWorkItems, std::min(maxWorkItems, computeVolume(global)) / 2, uint64_t{8}, uint64_t{3}, uint64_t{1}})
    for (const bool isReversed : {false, true}) {
      Range local{1, 1, 1};
      for (size_t step = 0; step < 3; ++step) {
        const size_t dimension = isReversed ? 2 - step : step;
        local[dimension] =
            findLargestDivisor(global[dimension], std::max<uint64_t>(upperBound / computeVolume(local), 1));
      }
      if (std::ranges::count(sizes, local) == 0 && computeVolume(global) > 1) sizes.push_back(local);
    }
  return sizes;
}

std::vector<std::pair<NondeterminismSource, Job>> createVariationJobs(const InstrumentedSources& instrumented,
                                                                      const Job& baseJob, bool isSimulated) {
  constexpr uint64_t portableWorkGroupSize = 256;
  std::vector<std::pair<NondeterminismSource, Job>> jobs;
  for (const SourceVariant& variation : instrumented.variants) {
    if (variation.nondeterminism == NondeterminismSource::WorkItemOrder &&
        computeVolume(baseJob.launch->geometry.global) == 1)
      continue;
    for (unsigned runIndex = 0; runIndex < variation.runCount; ++runIndex)
      jobs.emplace_back(variation.nondeterminism, createReferenceJob(variation.text, baseJob, isSimulated))
          .second.options.push_back(fmt::format("-D{}={}", SourceVariant::runIndexMacro, runIndex));
  }
  const std::string& text =
      instrumented.printfDelimitedText.empty() ? instrumented.uncheckedText : instrumented.printfDelimitedText;
  for (const Range& local :
       getAlternativeLocalSizes(*baseJob.launch, isSimulated ? maxKnownWorkGroupSize : portableWorkGroupSize))
    jobs.emplace_back(NondeterminismSource::LocalSize, createReferenceJob(text, baseJob, isSimulated))
        .second.localSize = local;
  if (!isSimulated)
    for (auto& [source, job] : jobs) job.options.emplace_back("-cl-opt-disable");
  return jobs;
}

} // namespace clreduce
