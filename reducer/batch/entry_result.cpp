#include "reducer/batch/entry_result.h"

#include "passes/frontend/language.h"
#include "reducer/store/output_directory.h"

namespace clreduce {

namespace {

bool containsReport(const fs::path& directory) { return fs::exists(directory / "report/report.md"); }

} // namespace

EntryResult EntryResult::fromReduction(const ReductionResult& result, const fs::path& directory) {
  const bool isCompleteResult = result.status == ReductionResult::Status::Complete;
  return {.isComplete = isCompleteResult,
          .source = isCompleteResult ? result.bestTestCase.getLanguage().getReadableSource(result.bestTestCase) : "",
          .buildOptions = formatBuildOptions(result.bestTestCase),
          .tokenCount = result.bestTestCase.countCodeTokens(),
          .hasReport = isCompleteResult && containsReport(directory),
          .privateData = result.privateData,
          .progressSamples = result.progressSamples,
          .secondaryFailures = result.secondaryFailures};
}

std::optional<EntryResult> EntryResult::tryLoadResult(const fs::path& directory) {
  const auto saved = SavedResult::tryLoad(directory);
  if (!saved) return std::nullopt;
  ReductionResult statistics;
  saved->restoreStatistics(statistics);
  return EntryResult{.isComplete = saved->isComplete(),
                     .source = saved->isComplete() ? saved->readReducedSource() : "",
                     .buildOptions = saved->getBuildOptionsText(),
                     .tokenCount = saved->getTokenCount(),
                     .hasReport = saved->isComplete() && containsReport(directory),
                     .privateData = saved->getPrivateData().value_or(
                         std::vector<std::string>{"data that an older clreduce did not list"}),
                     .progressSamples = std::move(statistics.progressSamples),
                     .secondaryFailures = std::move(statistics.secondaryFailures)};
}

} // namespace clreduce
