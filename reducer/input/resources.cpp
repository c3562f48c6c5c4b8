#include "reducer/input/resources.h"

#include "oracle/client/connection.h"

#include <algorithm>

namespace clreduce {

Resources Resources::detectResources(const Settings& settings) {
  Machine machine = getMachine(settings.oracleCommand);
  if (settings.lastStage == Stage::Run) // Oclgrind runs on the local machine.
    machine.availableBytes = std::min(machine.availableBytes, Machine::detectLocal().availableBytes);
  Resources resources = computeResources(settings, machine.coreCount, machine.availableBytes);
  if (!settings.oracleCommand.empty())
    resources.jobs *= Connection::getOrConnect(settings.oracleCommand)->getPipelineDepth();
  return resources;
}

Resources Resources::computeResources(const Settings& settings, unsigned cores, uint64_t availableBytes) {
  // The assumed memory use of a normal compile. A higher value leaves cores idle, and a lower one overcommits memory.
  constexpr uint64_t typicalCompileBytes = uint64_t{2} << 30;
  Resources resources{.jobs = settings.jobs.value_or(cores), .totalBytes = availableBytes / 4 * 3};
  resources.bytesPerCompile =
      settings.memory.value_or(static_cast<uint64_t>(static_cast<double>(resources.totalBytes) / resourceLimitMargin));
  if (!settings.jobs) resources.jobs = resources.countFittingJobs(settings.memory.value_or(typicalCompileBytes));
  return resources;
}

unsigned Resources::countFittingJobs(uint64_t bytesPerJob) const {
  return static_cast<unsigned>(std::clamp<uint64_t>(totalBytes / std::max<uint64_t>(bytesPerJob, 1), 1, jobs));
}

SchedulerCapacity getSchedulerCapacity(const Settings& settings) {
  constexpr double minStartTimeoutSeconds = 30; // A GPU driver may take up to 30 s to load.
  const Resources resources = Resources::detectResources(settings);
  return {.workerCount = resources.jobs,
          .memoryBytes = std::max(resources.totalBytes, resources.bytesPerCompile),
          .frontendProcessCount = std::min(resources.jobs, Machine::detectLocal().coreCount),
          .startTimeoutSeconds = std::max(minStartTimeoutSeconds, settings.timeout)};
}

} // namespace clreduce
