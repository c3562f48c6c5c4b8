#include "reducer/batch/admission.h"

#include <algorithm>

namespace clreduce {

bool AdmissionPolicy::canStart(const ReductionDemand& demand, std::span<const AdmittedReduction> running) const {
  // Each reduction holds three file descriptors, and the descriptor limit of a process may be as low as 1024.
  constexpr size_t maxRunningCount = 128;
  if (running.empty()) return true;
  if (demand.isExclusive || running.front().demand.isExclusive || running.size() >= maxRunningCount) return false;
  unsigned totalWidth = 0;
  unsigned resourceLimitCount = 0;
  uint64_t totalBytes = demand.memoryBytes;
  for (const AdmittedReduction& reduction : running) {
    totalWidth += reduction.width;
    resourceLimitCount += static_cast<unsigned>(reduction.demand.isResourceLimitFailure && reduction.width > 0);
    totalBytes += reduction.demand.memoryBytes;
  }
  // Extra tests in flight keep the workers busy during serial phases. More extra tests would delay the first results.
  const bool hasIdleWorkers = totalWidth < workerCount + workerCount / 2;
  const bool compilesFit = !demand.isResourceLimitFailure || resourceLimitCount < maxResourceLimitReductions;
  return hasIdleWorkers && compilesFit && totalBytes <= memoryBytes;
}

unsigned AdmissionPolicy::selectWidth(const ReductionDemand& demand, size_t openInputCount) const {
  constexpr uint64_t minWidth = 2; // One test runs while the frontend validates the next candidate.
  if (demand.isExclusive) return workerCount;
  uint64_t concurrentCount =
      std::min<uint64_t>(openInputCount, memoryBytes / std::max<uint64_t>(demand.memoryBytes, 1));
  if (demand.isResourceLimitFailure) concurrentCount = std::min<uint64_t>(concurrentCount, maxResourceLimitReductions);
  const uint64_t equalShare = workerCount / std::max<uint64_t>(concurrentCount, 1);
  return static_cast<unsigned>(std::min<uint64_t>(std::max(minWidth, equalShare), workerCount));
}

uint64_t estimateReductionBytes(uint64_t sourceBytes, uint64_t launchBytes) {
  constexpr uint64_t fixedBytes = uint64_t{16} << 20;
  // The estimate covers tokens, edits, posterior samples and accepted test cases.
  constexpr uint64_t bytesPerSourceByte = 200;
  // The jobs in flight, their outputs and the saved launch each hold a copy of the launch.
  constexpr uint64_t launchCopyCount = 8;
  return fixedBytes + bytesPerSourceByte * sourceBytes + launchCopyCount * launchBytes;
}

} // namespace clreduce
