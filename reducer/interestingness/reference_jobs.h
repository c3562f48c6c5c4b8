// Creates the jobs for Oclgrind or another reference device.
#pragma once

#include "oracle/drivers.h"
#include "oracle/job.h"
#include "passes/frontend/instrumentation/instrumented_sources.h"

namespace clreduce {

/// Returns the Oclgrind target, with device limits at least as high as those of real devices. `enablesChecks` enables
/// its checks for undefined behaviour, and `isSandboxed` the sandbox. Throws if Oclgrind is not installed.
Target createOclgrindTarget(bool enablesChecks, bool isSandboxed);

/// Returns a job that runs the launch of `baseJob` on `text`, which is one of the `InstrumentedSources`. Removes the
/// build options that permit different results. `isSimulated` is true if the job is for Oclgrind.
Job createReferenceJob(const std::string& text, const Job& baseJob, bool isSimulated = true);

/// Returns a sample of the local sizes of at most `maxWorkItems` that a driver may choose for `launch`, the largest
/// first. Returns an empty list if the launch or the kernel specifies the local size.
std::vector<Range> getAlternativeLocalSizes(const Launch& launch, uint64_t maxWorkItems);

/// The largest work-group size of any known driver.
inline constexpr uint64_t maxKnownWorkGroupSize = 8192;

/// Returns the reference jobs that run the launch of `baseJob` for each variation in `instrumented` and for each
/// alternative local size. `isSimulated` is true if the jobs are for Oclgrind.
std::vector<std::pair<NondeterminismSource, Job>> createVariationJobs(const InstrumentedSources& instrumented,
                                                                      const Job& baseJob, bool isSimulated);

} // namespace clreduce
