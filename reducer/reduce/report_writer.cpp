#include "reducer/reduce/report_writer.h"

#include "reducer/report/findings/source_analysis.h"
#include "reducer/report/markdown.h"
#include "reducer/report/report.h"

#include <experimental/scope>

namespace clreduce {

void writeReportAndFindings(SearchDriver& driver, bool isTraceable) {
  const ReductionContext& context = driver.getContext();
  const ReductionHistory& history = driver.getHistory();
  ReductionResult& result = context.result;
  const TestConfig searchConfig = driver.getConfig();
  TestConfig config = searchConfig;
  config.searchLimits = config.userLimits;
  config.flakyFailureCount = result.flakyFailureCount;
  driver.applyConfig(std::move(config));
  TestRunner& runner = driver.getRunner();
  runner.calibrateUbCheckTimeout(result.failure);
  context.executor.setPriority(JobPriority::High);
  const std::experimental::scope_exit restorePriority([&] { context.executor.setPriority(JobPriority::Normal); });

  const TestCase& initialTestCase = history.getTestCase(0);
  const ReportContext reportContext{context.settings, context.input, context.frontend, runner, initialTestCase, result};
  const auto reportTask = startTask([&] { return buildReport(reportContext); });
  // Concurrent runs would compete for the GPU, or for the time or memory that decides the outcome.
  const bool mayOverlap = searchConfig.hasSpareWorkers() && !searchConfig.compiler.isGpu() &&
                          !driver.getFailureModel().dependsOnResourceLimit();
  if (!mayOverlap) reportTask.waitForResult();
  const SourceAnalysis findings = analyzeSource(
      reportContext, searchConfig,
      {initialTestCase, history.getPreprocessedTestCase(), history.getTestCase(history.getLastIndex()), isTraceable});
  const Report& report = reportTask.waitForResult();

  OutputDirectory& directory = context.store.getDirectory();
  for (const auto& [file, text] : report.files) directory.saveFile("report/" + file, text);
  directory.saveFile("findings.md", replaceInvalidUtf8(findings.renderMarkdown()));
  result.summaryLines = {
      {"report", fmt::format("{} ({})", (directory.getPath() / "report/report.md").string(), report.reproducerStatus)}};
  result.privateData = report.privateData;
  if (!report.privateData.empty()) result.summaryLines.emplace_back("private", describePrivateData(report.privateData));
  result.summaryLines.emplace_back("findings", directory.getPath() / "findings.md");
  result.findingLines = findings.getSummaryLines();
}

} // namespace clreduce
