// Determines the compiler's dialect (language version, extensions and predefined macros) by compiling a probe source
// that prints the macros.
#pragma once

#include "oracle/client/executor.h"
#include "passes/frontend/frontend_client.h"
#include "reducer/interestingness/test_config.h"

namespace clreduce {

/// Probes how the compiler preprocesses the input, and configures the frontend to match.
class DialectProbe {
public:
  /// Submits a probe for the macros that `input` tests to the compiler of `config`, through `executor`.
  /// `resolveDialect` later configures `frontend`.
  DialectProbe(Executor& executor, const TestConfig& config, FrontendClient& frontend, const TestCase& input);
  /// Waits for the probe, sets the frontend's dialect, and returns Clang's validation of the input. The device in the
  /// `TestConfig` must be known before this call.
  ValidationResult resolveDialect();
  bool hasSubmittedProbe() const { return probeTask_.has_value(); }
  /// Returns the result of the probe, or null if it has not finished.
  const ExecutionResult* getProbeResult() const {
    return probeTask_ && probeTask_->isDone() ? &probeTask_->waitForResult() : nullptr;
  }

private:
  bool submitProbe(bool probesWithoutMacros = false);
  void applyProbeResults();

  Executor& executor_;
  const TestConfig& config_;
  FrontendClient& frontend_;
  const TestCase& input_;
  std::set<std::string> probedMacros_;
  std::optional<Task<ExecutionResult>> probeTask_;
};

/// Returns the dialect that the command line or the device information of `compiler` implies, without a probe.
Dialect getDefaultDialect(const Compiler& compiler);

/// Returns `options` without the preprocessor options, which are specific to one source.
std::vector<std::string> removePreprocessorOptions(std::vector<std::string> options);

} // namespace clreduce
