// Writes report/ and findings.md for a complete reduction.
#pragma once

#include "reducer/reduce/search_driver.h"

namespace clreduce {

/// Writes the report and the findings for the confirmed result of `driver`, and adds their summary lines to the result.
/// `isTraceable` is true if this run derived the result from the user's files. No file is written until all
/// measurements are complete, so that an interrupt leaves no partial report.
void writeReportAndFindings(SearchDriver& driver, bool isTraceable);

} // namespace clreduce
