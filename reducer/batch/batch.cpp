#include "reducer/batch/batch.h"

#include "common/async/event_loop.h"
#include "common/clock.h"
#include "common/units.h"
#include "oracle/client/connection.h"
#include "reducer/batch/batch_reducer.h"
#include "reducer/batch/slurm.h"
#include "reducer/batch/summary.h"
#include "reducer/batch/triage.h"
#include "reducer/input/resources.h"
#include "reducer/interestingness/differential_tester.h"
#include "reducer/reduce/progress.h"

namespace clreduce {

namespace {

class BatchRun {
public:
  /// `directory` is null in a task of a Slurm job array, because the submitting process writes the summary.
  BatchRun(const Settings& settings, BatchState& batchState, OutputDirectory* directory)
      : settings_(settings), state_(batchState), directory_(directory), scheduler_(getSchedulerCapacity(settings)) {}

  void triageInputs() {
    state_.reloadEntries();
    startStep();
    triageEntries(scheduler_, state_, settings_, [this] { showProgress(); });
  }

  void reduceAllEntries() {
    state_.reloadEntries();
    startStep();
    reduceEntries(scheduler_, state_, settings_, [this] {
      showProgress();
      saveSummaryIfDue();
    });
  }

  void runOnCluster() {
    constexpr unsigned maxIdleRounds = 3;
    const auto pollState = [this] {
      state_.reloadEntries();
      showProgress();
      saveSummaryIfDue();
    };
    for (const std::string step : {"triage", "reduce"}) {
      // Tasks that were cancelled or timed out resume in the next round.
      const auto countRemaining = [&] {
        return step == "triage" ? countEntries(BatchEntry::State::Untested) : state_.getReductionQueue().size();
      };
      startStep();
      for (unsigned idleRounds = 0, round = 0; countRemaining() > 0 || (step == "triage" && round == 0); ++round) {
        const auto previousSummary = buildBatchSummary(state_, "", 0);
        runOnSlurm(settings_, step, pollState);
        pollState();
        idleRounds = buildBatchSummary(state_, "", 0) == previousSummary ? idleRounds + 1 : 0;
        if (idleRounds == maxIdleRounds)
          throw Error(ExitCode::OracleUnavailable, "the Slurm tasks make no progress. See their logs in {}",
                      (state_.getOutputPath() / "state/logs").string());
      }
    }
  }

  nlohmann::ordered_json saveSummary(std::string_view status) {
    progress_.clearStatusLine();
    lastSaveTime_ = getMonotonicSeconds();
    const auto summary = buildBatchSummary(state_, status, getMonotonicSeconds() - startTime_);
    directory_->saveJson("summary.json", summary);
    directory_->saveFile("index.html", renderSummaryPage(summary));
    return summary;
  }

private:
  void saveSummaryIfDue() {
    constexpr double secondsBetweenSaves = 5;
    if (directory_ != nullptr && getMonotonicSeconds() - lastSaveTime_ > secondsBetweenSaves) saveSummary("running");
  }

  size_t countEntries(BatchEntry::State state) const {
    return static_cast<size_t>(std::ranges::count(state_.entries, state, &BatchEntry::state));
  }
  /// Returns the number of files with an entry that satisfies `predicate`. The entries of one file are adjacent.
  size_t countFilesWhere(const std::function<bool(const BatchEntry&)>& predicate) const {
    size_t fileCount = 0;
    for (const BatchEntry* lastCounted = nullptr; const BatchEntry& entry : state_.entries) {
      if (!predicate(entry) || (lastCounted != nullptr && lastCounted->input.native() == entry.input.native()))
        continue;
      lastCounted = &entry;
      ++fileCount;
    }
    return fileCount;
  }
  size_t countRemainingEntries() const {
    return countEntries(BatchEntry::State::Untested) > 0
               ? countEntries(BatchEntry::State::Untested)
               : static_cast<size_t>(std::ranges::count_if(state_.entries, &BatchEntry::needsReduction));
  }

  void startStep() {
    stepStartTime_ = getMonotonicSeconds();
    initialRemainingCount_ = countRemainingEntries();
  }

  void showProgress() {
    if (getMonotonicSeconds() - lastProgressTime_ < 0.1) return;
    lastProgressTime_ = getMonotonicSeconds();
    const size_t remainingCount = countRemainingEntries();
    const size_t failingCount =
        countFilesWhere([](const BatchEntry& entry) { return entry.state == BatchEntry::State::Failing; });
    const size_t untriedCount =
        countFilesWhere([](const BatchEntry& entry) { return entry.state == BatchEntry::State::Untested; });
    const size_t fileCount = countFilesWhere([](const BatchEntry&) { return true; });
    std::string line = untriedCount > 0 ? fmt::format("{} of {} inputs tried, {} fail", fileCount - untriedCount,
                                                      fileCount, failingCount)
                                        : fmt::format("{} of {} failing inputs reduced, {} signatures",
                                                      failingCount - countFilesWhere(&BatchEntry::needsReduction),
                                                      failingCount, state_.signatures.size());
    if (remainingCount < initialRemainingCount_)
      line += fmt::format(", about {} left in this step",
                          formatSeconds((getMonotonicSeconds() - stepStartTime_) * static_cast<double>(remainingCount) /
                                        static_cast<double>(initialRemainingCount_ - remainingCount)));
    progress_.showLine(line, getMonotonicSeconds() - startTime_, remainingCount);
  }

  const Settings& settings_;
  BatchState& state_;
  OutputDirectory* directory_;
  Scheduler scheduler_;
  ProgressReporter progress_;
  double startTime_ = getMonotonicSeconds(), stepStartTime_ = 0, lastSaveTime_ = 0, lastProgressTime_ = 0;
  size_t initialRemainingCount_ = 0;
};

void prepareBatchDirectory(OutputDirectory& directory, const BatchState& batchState, const Settings& settings) {
  directory.open();
  for (const char* name : {"summary.json", "index.html"}) directory.requireReplaceable(name);
  if (settings.force) {
    for (const fs::path& reductionDirectory : batchState.findReductionDirectories()) {
      // Keep a directory that contains an input, because the input needs the files next to it.
      const auto isInside = [&](const fs::path& input) {
        return !fs::weakly_canonical(input)
                    .lexically_relative(fs::canonical(reductionDirectory))
                    .native()
                    .starts_with("..");
      };
      if (std::ranges::none_of(batchState.getInputFiles(),
                               [&](const fs::path& input) { return !input.empty() && isInside(input); }))
        OutputDirectory(reductionDirectory, OutputDirectory::Purpose::Reduction).removeDirectory();
    }
    directory.removeTrackedFiles();
  }
  batchState.saveHeader(directory);
  for (unsigned task = 0; task <= (settings.batch.slurm ? settings.batch.taskCount : 0); ++task) {
    directory.trackAppendOnlyFile(fmt::format("state/triage/{}", task));
    if (const std::string log = fmt::format("state/logs/{}.log", task - 1);
        task > 0 && !fs::exists(directory.getPath() / log))
      directory.trackAppendOnlyFile(log);
  }
}

ExitCode runSlurmTask(const Settings& settings) {
  const std::vector<std::string> taskFields = splitString(settings.batch.taskStep, ":");
  BatchState batchState(settings,
                        std::pair(static_cast<unsigned>(std::stoul(taskFields.at(1))), settings.batch.taskCount));
  BatchRun run(settings, batchState, nullptr);
  taskFields.front() == "triage" ? run.triageInputs() : run.reduceAllEntries();
  return ExitCode::Success;
}

void printBatchSummary(const nlohmann::ordered_json& summary, const fs::path& directory) {
  for (const auto& bug : summary["bugs"]) {
    fmt::print("{:>5} inputs, {} distinct results{}: {}\n", bug["count"].get<size_t>(), bug["results"].size(),
               bug["met_on_the_way"] == true ? ", secondary failure" : "", bug["signature"].get<std::string>());
    if (!bug["private"].empty())
      fmt::print("      private  {}\n", describePrivateData(bug["private"].get<std::vector<std::string>>()));
  }
  fmt::print(
      "{} passed, {} inconclusive, {} could not be read, {} refused, {} fail in another way, {} not tried.\nSee {}\n",
      countFiles(summary["passed"]), countFiles(summary["inconclusive"]), countFiles(summary["unreadable"]),
      countFiles(summary["refused"]), countFiles(summary["other_failures"]), countFiles(summary["not_tried"]),
      (directory / "index.html").string());
}

} // namespace

ExitCode runBatch(Settings settings) {
  if (settings.output.empty()) settings.output = "batch.reduced";
  if (!settings.batch.taskStep.empty()) return runSlurmTask(settings);
  BatchState batchState(settings, std::nullopt);
  OutputDirectory directory(settings.output, OutputDirectory::Purpose::Batch, batchState.getInputFiles());
  prepareBatchDirectory(directory, batchState, settings);
  BatchRun run(settings, batchState, &directory);
  std::optional<CancelledError> cancellation;
  try {
    if (settings.batch.slurm) {
      batchState.reloadEntries();
      run.runOnCluster();
    } else {
      run.triageInputs();
      run.reduceAllEntries();
    }
  } catch (const CancelledError& error) {
    cancellation = error;
  } catch (const GpuUnresponsiveError&) {
    batchState.reloadEntries();
    run.saveSummary("interrupted");
    throw;
  } catch (const ConnectionLostError&) {
    batchState.reloadEntries();
    run.saveSummary("interrupted");
    throw;
  }
  batchState.reloadEntries();
  const char* unfinishedStatus = cancellation && cancellation->isBudgetExhausted ? "budget" : "interrupted";
  printBatchSummary(run.saveSummary(cancellation ? unfinishedStatus : "complete"), settings.output);
  if (!cancellation) return ExitCode::Success;
  fmt::print("The batch is not finished. Run the same command to resume it.\n");
  return cancellation->isBudgetExhausted ? ExitCode::BudgetExhausted : ExitCode::Interrupted;
}

} // namespace clreduce
