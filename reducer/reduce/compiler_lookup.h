// Resolves the compilers that the command line names, and reports those that cannot be used.
#pragma once

#include "oracle/client/devices.h"
#include "oracle/client/executor.h"
#include "reducer/input/input.h"

namespace clreduce {

/// Returns the compiler under test that `settings` specify for `input`. Throws if it does not exist.
Target resolveCompilerTarget(const Settings& settings, const Input& input);

/// Obtains the device information of compilers from their results.
class CompilerLookup {
public:
  /// Creates a lookup that submits jobs to `executor`. `compilerUnderTest` is the result of
  /// `resolveCompilerTarget(settings, input)`.
  CompilerLookup(const Settings& settings, const Input& input, Executor& executor, Target compilerUnderTest)
      : settings_(settings), input_(input), executor_(executor), compilerUnderTest_(std::move(compilerUnderTest)) {}

  /// Returns the compiler of `device`, with its device information. Launches no kernel. If `isLocal` is true, ignores
  /// --oracle.
  Compiler queryCompiler(const std::string& device, bool isLocal = false) const;
  /// Returns `result` and stores its device information in `compiler`, whose name on the command line is `name`. Throws
  /// if `result` is an infrastructure error.
  ExecutionResult requireExecutionResult(ExecutionResult result, Compiler& compiler, const std::string& name) const;

private:
  const Settings& settings_;
  const Input& input_;
  Executor& executor_;
  Target compilerUnderTest_;
};

/// Returns the fastest process mode on `compiler` for a compile that will probably succeed.
inline ProcessMode selectProcessModeForPassingJobs(const Compiler& compiler) {
  return compiler.isGpu() ? ProcessMode::Reused : ProcessMode::Forked;
}

} // namespace clreduce
