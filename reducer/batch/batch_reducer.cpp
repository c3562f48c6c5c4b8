#include "reducer/batch/batch_reducer.h"

#include "common/clock.h"
#include "oracle/client/devices.h"
#include "oracle/machine.h"
#include "passes/frontend/language.h"
#include "reducer/batch/admission.h"
#include "reducer/input/resources.h"
#include "reducer/interestingness/differential_tester.h"
#include "reducer/reduce/preflight.h"
#include "reducer/reduce/reduction.h"

#include <experimental/scope>

#include <list>

namespace clreduce {

namespace {

double selectInitialSliceSeconds(const std::optional<double>& budgetSeconds, size_t signatureCount) {
  // In a shorter time slice, preflight and replay would dominate. In a longer time slice, a slow reduction would delay
  // all other reductions.
  constexpr double minSliceSeconds = 30;
  constexpr double maxSliceSeconds = 600;
  if (!budgetSeconds) return maxSliceSeconds;
  return std::clamp(*budgetSeconds / static_cast<double>(signatureCount + 1), minSliceSeconds, maxSliceSeconds);
}

AdmissionPolicy createAdmissionPolicy(const Scheduler& scheduler, const Settings& settings) {
  const Resources resources = Resources::detectResources(settings);
  return {.workerCount = scheduler.getWorkerCount(),
          .memoryBytes = Machine::detectLocal().availableBytes / 4, // The compiles use the remaining memory.
          .maxResourceLimitReductions = resources.countFittingJobs(resources.bytesPerCompile)};
}

/// Returns the --device and --reference values of `settings` that name a GPU. Kernels run on no other GPU.
std::set<std::string> findGpuNames(const Settings& settings) {
  std::vector<std::string> names = settings.batch.devices;
  if (!settings.reference.empty() && settings.reference != "source") names.push_back(settings.reference);
  if (names.empty()) return {};
  const DeviceList deviceList = DeviceList::discoverDevices(settings.createTarget(), names);
  std::set<std::string> gpuNames;
  for (const std::string& name : names) {
    try {
      if (deviceList.findDevice(name).info.isGpu()) gpuNames.insert(name);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the reduction reports a device that does not exist
    }
  }
  return gpuNames;
}

class BatchReducer {
public:
  BatchReducer(Scheduler& scheduler, BatchState& batchState, const Settings& settings)
      : scheduler_(scheduler), state_(batchState), settings_(settings),
        policy_(createAdmissionPolicy(scheduler, settings)),
        initialSliceSeconds_(selectInitialSliceSeconds(settings.budget, batchState.signatures.size())) {}

  void runReductions(const std::function<void()>& onProgress) {
    std::exception_ptr error;
    CancelledError cancellation;
    try {
      scheduleReductions(onProgress);
      return;
    } catch (const CancelledError& reason) {
      cancellation = reason;
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    for (RunningReduction& reduction : running_) reduction.task->cancel(cancellation);
    const DeferCancellation untilSaved;
    waitUntil([this] { return std::ranges::all_of(running_, &RunningReduction::isDone); });
    if (error) std::rethrow_exception(error);
    removeFinishedReductions(); // This call throws if a reduction failed to save its state.
    throw CancelledError(cancellation);
  }

private:
  struct RunningReduction {
    BatchEntry& entry;
    AdmittedReduction admission;
    double sliceEndTime;
    /// The final result, which is set after the search ends and before the report is written.
    std::optional<EntryResult> finalResult{};
    std::optional<Task<>> task{};

    bool isDone() const { return task && task->isDone(); }
  };

  void scheduleReductions(const std::function<void()>& onProgress) {
    const auto launchesKernels = [](const BatchEntry& entry) {
      return entry.needsReduction() && entry.inputProperties.runsKernels;
    };
    if (state_.entries.size() > 1 && std::ranges::any_of(state_.entries, launchesKernels))
      gpuNames_ = findGpuNames(settings_);
    while (true) {
      hasReleasedWorkers_ = false;
      const bool hasWaitingEntries = startAdmissibleReductions();
      if (running_.empty()) return;
      onProgress();
      const double nextSliceEndTime = hasWaitingEntries ? preemptExpiredReductions() : HUGE_VAL;
      waitUntil([this] { return hasReleasedWorkers_ || std::ranges::any_of(running_, &RunningReduction::isDone); },
                nextSliceEndTime - getMonotonicSeconds());
      removeFinishedReductions();
      throwIfCancelled();
    }
  }

  /// Starts reductions in queue order until one is not admitted. Returns true if entries are still waiting.
  bool startAdmissibleReductions() {
    std::vector<size_t> queue = state_.getReductionQueue();
    std::erase_if(queue, [&](size_t index) { return !state_.isAssignedToThisTask(state_.entries[index]); });
    std::ranges::stable_sort(queue, {}, [&](size_t index) { return sliceCounts_[index]; });
    for (const size_t entryIndex : queue) {
      BatchEntry& entry = state_.entries[entryIndex];
      if (std::ranges::any_of(running_, [&](const RunningReduction& other) { return &other.entry == &entry; }))
        continue;
      const ReductionDemand demand = getDemand(entry);
      const auto admissions =
          running_ | std::views::transform(&RunningReduction::admission) | std::ranges::to<std::vector>();
      if (!policy_.canStart(demand, admissions)) return true;
      const double sliceSeconds = std::ldexp(initialSliceSeconds_, sliceCounts_[entryIndex]++);
      RunningReduction& reduction =
          running_.emplace_back(entry, AdmittedReduction{demand, policy_.selectWidth(demand, queue.size())},
                                getMonotonicSeconds() + sliceSeconds);
      reduction.task = startTask([this, &reduction] { reduceEntry(reduction); });
    }
    return false;
  }

  ReductionDemand getDemand(const BatchEntry& entry) const {
    const InputProperties& input = entry.inputProperties;
    const bool runsOnGpu =
        input.runsKernels && (gpuNames_.contains(entry.device) || gpuNames_.contains(settings_.reference));
    return {.memoryBytes = estimateReductionBytes(input.sourceBytes, input.launchBytes),
            // With -v, the output lines of concurrent reductions would interleave.
            .isExclusive = runsOnGpu || settings_.verbose,
            .isResourceLimitFailure = entry.isResourceLimitFailure};
  }

  /// Cancels the reductions whose time slice has expired, and returns the time at which the next slice expires.
  double preemptExpiredReductions() {
    double nextSliceEndTime = HUGE_VAL;
    for (RunningReduction& reduction : running_) {
      if (reduction.sliceEndTime <= getMonotonicSeconds())
        reduction.task->cancel({.isBudgetExhausted = true});
      else
        nextSliceEndTime = std::min(nextSliceEndTime, reduction.sliceEndTime);
    }
    return nextSliceEndTime;
  }

  /// Removes the finished reductions, and throws if one has ended with an error that affects the whole batch.
  void removeFinishedReductions() {
    for (const RunningReduction& reduction : running_)
      if (reduction.isDone()) reduction.task->waitForResult();
    running_.remove_if(std::mem_fn(&RunningReduction::isDone));
  }

  /// Runs `running` until it is complete or cancelled, and records its result. An invalid input does not stop the
  /// batch, but a write error such as a full disk does.
  void reduceEntry(RunningReduction& running) {
    BatchEntry& entry = running.entry;
    // Several reductions may have found the same secondary failure, and a later run must use the same file.
    if (entry.isSecondaryFailure) state_.saveEntry(entry);
    Settings entrySettings = state_.getEntrySettings(entry);
    entrySettings.otherInputs = state_.getInputFiles();
    entrySettings.jobs = running.admission.width;
    try {
      Reduction reduction(scheduler_, entrySettings);
      reduction.shouldWriteReport = [&](const ReductionResult& result) { return isFirstWithResult(running, result); };
      state_.recordResult(entry, EntryResult::fromReduction(reduction.run(), entrySettings.output));
    } catch (const CancelledError&) {
      state_.reloadResult(entry);
    } catch (const GpuUnresponsiveError&) {
      throw;
    } catch (const InputPassesError&) {
      // Triage has a shorter timeout, so only a slow input can pass here without being flaky.
      if (entry.isResourceLimitFailure)
        reclassifyEntry(entry, BatchEntry::State::Passed, "it is slow");
      else
        reclassifyEntry(entry, BatchEntry::State::Inconclusive, fmt::format("it failed only once ({})", entry.detail));
    } catch (const InputInconclusiveError& error) {
      reclassifyEntry(entry, BatchEntry::State::Inconclusive, error.what());
    } catch (const Error& error) {
      reclassifyEntry(entry, BatchEntry::State::Rejected, error.what());
    }
  }

  void reclassifyEntry(BatchEntry& entry, BatchEntry::State state, std::string reason) {
    entry.state = state;
    entry.detail = std::move(reason);
    entry.result.reset();
    state_.saveEntry(entry);
  }

  /// Returns true if `reduction`, whose search has ended with `result`, must write the report for that result. Among
  /// reductions with equal results, the earliest started reduction writes the report. Blocks on earlier reductions that
  /// may have the same result, and releases the workers of `reduction` while blocked.
  bool isFirstWithResult(RunningReduction& reduction, const ReductionResult& result) {
    const EntryResult& ownResult = reduction.finalResult.emplace(
        EntryResult{.source = result.bestTestCase.getLanguage().getReadableSource(result.bestTestCase),
                    .buildOptions = formatBuildOptions(result.bestTestCase)});
    const auto hasSameReport = [&](const BatchEntry& other) {
      return other.signatureIndex == reduction.entry.signatureIndex && other.result && other.result->hasReport &&
             other.result->hasSameTestCase(ownResult);
    };
    if (std::ranges::any_of(state_.entries, hasSameReport)) return false;
    if (hasPendingPredecessor(reduction, ownResult)) {
      const std::experimental::scope_exit restoreWidth(
          [&reduction, width = std::exchange(reduction.admission.width, 0)] { reduction.admission.width = width; });
      hasReleasedWorkers_ = true;
      waitUntil([&] { return !hasPendingPredecessor(reduction, ownResult); });
    }
    return std::ranges::none_of(state_.entries, hasSameReport);
  }

  /// Returns true if a reduction that started before `reduction` may still write a report for `result`.
  bool hasPendingPredecessor(const RunningReduction& reduction, const EntryResult& result) const {
    for (const RunningReduction& earlier : running_) {
      if (&earlier == &reduction) break;
      const bool mayHaveSameResult = earlier.entry.signatureIndex == reduction.entry.signatureIndex &&
                                     (!earlier.finalResult || earlier.finalResult->hasSameTestCase(result));
      if (mayHaveSameResult && !earlier.isDone()) return true;
    }
    return false;
  }

  Scheduler& scheduler_;
  BatchState& state_;
  const Settings& settings_;
  AdmissionPolicy policy_;
  double initialSliceSeconds_;
  std::set<std::string> gpuNames_;
  /// The number of time slices that each entry has used, by entry index.
  std::map<size_t, int> sliceCounts_;
  /// True if a reduction has blocked on another reduction, so that one more may be admitted.
  bool hasReleasedWorkers_ = false;
  std::list<RunningReduction> running_; ///< The running reductions, in start order.
};

} // namespace

void reduceEntries(Scheduler& scheduler, BatchState& batchState, const Settings& settings,
                   const std::function<void()>& onProgress) {
  BatchReducer(scheduler, batchState, settings).runReductions(onProgress);
}

} // namespace clreduce
