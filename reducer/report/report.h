// Builds the bug report: report.md, the reduced test case, a standalone reproducer and the compiler's IR dumps.
//
// The sections are measured by concurrent tasks, each of which starts as soon as its input exists. They are rendered in
// a fixed order afterwards, so the output does not depend on the order in which the tasks finish.
#pragma once

#include "reducer/report/report_context.h"

namespace clreduce {

/// The files to send to the compiler vendor.
struct Report {
  std::vector<SourceFile> files; ///< The files of the report. The last element is report.md.
  std::string reproducerStatus;  ///< A description of whether the reproducer reproduced the failure.
  /// The user's data that remains in `files`. See `PrivateDataCollector`.
  std::vector<std::string> privateData;
};

/// Reruns the reduced test case of `context`, and returns its report. May run concurrently with `analyzeSource`.
Report buildReport(const ReportContext& context);

} // namespace clreduce
