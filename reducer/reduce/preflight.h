// Preflight: the checks of an input that `check`, triage and a reduction share.
#pragma once

#include "reducer/reduce/compiler_lookup.h"
#include "reducer/reduce/dialect_probe.h"
#include "reducer/reduce/input_rejection.h"
#include "reducer/reduce/launch_setup.h"
#include "reducer/reduce/source_fault.h"

namespace clreduce {

/// Derives a `TestConfig` from the command line, runs the input, and rejects it if it does not reproduce a compiler
/// bug.
class Preflight {
public:
  /// Resolves the compiler that `settings` specify, and throws if it does not exist. Jobs are submitted to `executor`,
  /// and `frontend` parses `input`. `createInitialTestCase` later moves the launch data out of `input`.
  Preflight(const Settings& settings, Input& input, FrontendClient& frontend, Executor& executor);
  const TestConfig& getConfig() const { return config_; }
  /// Returns the configuration for calibration to refine.
  TestConfig& getMutableConfig() { return config_; }
  const CompilerLookup& getCompilerLookup() const { return compilerLookup_; }

  /// Returns the input, with a launch if the run stage is requested. Throws if kernels must not or cannot be launched.
  TestCase createInitialTestCase();
  /// Runs `testCase` once in a new process and returns the result. Throws on an infrastructure error. For `isFinal`,
  /// see `RunOverrides`.
  ExecutionResult runInNewProcess(const TestCase& testCase, bool isFinal = false);

  /// Starts the probe of the compiler's dialect if it is not yet started, and returns the probe.
  const DialectProbe& startDialectProbe();
  bool hasValidatedInput() const { return validation_.has_value(); }
  /// Returns the frontend's validation of the input in the compiler's dialect. The result is cached.
  const ValidationResult& validateInput();
  /// Runs the health-check kernel up to `lastStage`, and returns its time in seconds. Throws if it fails even in a new
  /// process.
  double requireHealthyCompiler(Stage lastStage);
  /// Returns the fault of the input that justifies `result`, or std::nullopt if there is none. If
  /// `isSelectedByUser` is true, because of --match or --signature, only a missing include is a fault.
  std::optional<SourceFault> findSourceFault(const ExecutionResult& result, bool isSelectedByUser) {
    return faultFinder_.findFault(result, isSelectedByUser, [this] { return validateInput(); });
  }
  /// Returns the fault of the input that justifies `result`. Only a missing include is a fault if --match or
  /// --signature is specified.
  std::optional<SourceFault> findSourceFault(const ExecutionResult& result) {
    return findSourceFault(result, settings_.hasMatchOrSignature());
  }
  /// Throws if `result` is a compile error that the source causes, such as a typo or a missing include.
  void requireCompilerBug(const ExecutionResult& result);
  /// Throws an error that explains why `result`, of a run of the input, is not the requested failure.
  [[noreturn]] void rejectInput(const ExecutionResult& result);

private:
  const Settings& settings_;
  Input& input_;
  FrontendClient& frontend_;
  Executor& executor_;
  TestConfig config_;
  CompilerLookup compilerLookup_{settings_, input_, executor_, config_.compiler.target};
  SourceFaultFinder faultFinder_{executor_, frontend_, config_, input_.testCase};
  std::optional<DialectProbe> dialectProbe_;
  std::optional<ValidationResult> validation_;
};

} // namespace clreduce
