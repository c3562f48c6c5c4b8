// Collects the intermediate representation (IR) that the compiler produces for the reduced test case.
#pragma once

#include "reducer/report/driver_variables.h"
#include "reducer/report/redactor.h"

namespace clreduce {

/// The compiler's IR dumps for the reduced test case, as redacted text.
struct CompilerDumps {
  std::vector<SourceFile> files;
  std::string dumpVariables; ///< The environment assignments that made the driver write `files`.
  /// An `opt` or `llc` command that reproduced the failure on the first of `files`.
  std::string failingCommand;
};

/// Compiles the reduced test case of `context` in `environment` with IR dumps enabled, and returns the dumps after
/// `redactor` has processed them. The result is empty if the compiler has no known dump mechanism.
CompilerDumps collectDumps(const ReportContext& context, const MinimizedEnvironment& environment, Redactor& redactor);

} // namespace clreduce
