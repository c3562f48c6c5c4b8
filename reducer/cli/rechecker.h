// Tests saved results again, under the options that they were saved with. Tasks may run rechecks concurrently.
#pragma once

#include "oracle/client/devices.h"
#include "reducer/input/settings.h"
#include "reducer/scheduler/scheduler.h"
#include "reducer/store/saved_result.h"

namespace clreduce {

/// The output directories of the inputs that have the same reduced result on the same device.
using ResultGroup = std::vector<fs::path>;

/// The outcome of testing one saved kernel again. If neither member is set, the kernel passes.
struct KernelRecheck {
  /// The signature of the current failure. Any failure counts, since signatures contain code offsets that change with a
  /// driver update.
  std::optional<std::string> failure{};
  std::optional<std::string> inconclusiveReason{};
};

/// The outcomes of a group's reduced and original kernels on one device.
struct RecheckResult {
  KernelRecheck reduced{}, original{};
  /// The directory of the original input, or an empty path if no original was saved.
  fs::path originalDirectory{};

  bool isFixed() const { return !reduced.failure && !original.failure; }
};

class Rechecker {
public:
  /// `commandLineSettings` override the saved options. The tests run on `scheduler`.
  Rechecker(Scheduler& scheduler, const Settings& commandLineSettings)
      : scheduler_(scheduler), commandLineSettings_(commandLineSettings) {}

  /// Tests the kernels of `group` on `device`, or on the saved device if `device` is empty. Throws if no kernel fails
  /// and one is inconclusive, since an inconclusive result does not prove a fix.
  RecheckResult recheckGroup(const ResultGroup& group, const std::string& device);

private:
  Settings createSettings(const SavedResult& result, const std::string& device);
  std::string findMatchingDevice(const DeviceInfo& savedDevice, const Settings& settings);
  KernelRecheck recheckKernel(const Settings& settings, const SavedResult& result);
  std::optional<std::string> findCurrentFailure(Settings settings, const SavedResult& result);
  void requireEnforcedSandbox();

  Scheduler& scheduler_;
  const Settings& commandLineSettings_;
  /// The cached device list for each set of driver variables.
  std::map<Environment, DeviceList> deviceLists_;
  std::optional<std::vector<std::string>> unenforcedRestrictions_;
  TaskMutex deviceListMutex_, sandboxProbeMutex_;
};

} // namespace clreduce
