// Renders report.md from the measurements of the reduced test case.
#pragma once

#include "reducer/report/dumps.h"
#include "reducer/report/reproducer.h"
#include "reducer/report/reproduction_matrix.h"
#include "reducer/report/tool_version.h"

namespace clreduce {

/// The values that a report shows. Both report.md and the privacy scan are derived from them.
struct ReportContents {
  /// The files of the reduced test case. The last element is the main source.
  std::vector<SourceFile> testCaseFiles;
  ExecutionResult failure; ///< The redacted result of the failing run.
  Environment variables;   ///< The redacted environment variables that the failure requires.
  ValidationResult validation;
  std::vector<std::string> conformanceWarnings;
  std::vector<ToolVersion> toolVersions;
  ReproductionMatrix matrix;
  CompilerDumps dumps;
  std::optional<Reproducer> reproducer;
  std::string reproducerStatus;
};

/// Returns the text of report.md for `contents`, which describe the reduction in `context`. `redactor` processes the
/// compiler messages that are not yet redacted.
std::string renderReportPage(const ReportContext& context, const ReportContents& contents, Redactor& redactor);

} // namespace clreduce
