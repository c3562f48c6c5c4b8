// Decides whether a compile error is the fault of the source and not of the compiler.
#pragma once

#include "oracle/client/executor.h"
#include "passes/frontend/frontend_client.h"
#include "reducer/interestingness/test_config.h"

namespace clreduce {

/// Returns true if `result` may be an ordinary compile error: an error code from a driver or a nonzero exit status from
/// a command, without signs of an internal error.
bool mayBeCompileError(const ExecutionResult& result);

/// An error in the source that justifies a compile error.
struct SourceFault {
  enum class Kind : uint8_t { MissingInclude, InvalidSource, Recursion, WarningAsError };
  Kind kind;
  std::string description; ///< The description of the fault in error messages.
};

/// Explains the compile errors of one source.
class SourceFaultFinder {
public:
  /// Examines `source` with `frontend`, and compiles it under `config` through `executor`.
  SourceFaultFinder(Executor& executor, FrontendClient& frontend, const TestConfig& config, const TestCase& source)
      : executor_(executor), frontend_(frontend), config_(config), source_(source) {}

  /// Returns the fault that justifies `result`, or std::nullopt if there is none or `result` is not a compile error. If
  /// `isSelectedByUser` is true, only a missing include is a fault. `validateSource` returns the validation of the
  /// source, and is called only if `result` may be a compile error.
  std::optional<SourceFault> findFault(const ExecutionResult& result, bool isSelectedByUser,
                                       const std::function<ValidationResult()>& validateSource) const;
  /// Returns true if the compiler accepts the source once it is plain ASCII. `result` is its compile error.
  bool isCausedByEncoding(const ExecutionResult& result) const;

private:
  bool buildsAfterChange(const ExecutionResult& result, bool (*modifyJob)(Job&)) const;

  Executor& executor_;
  FrontendClient& frontend_;
  const TestConfig& config_;
  const TestCase& source_;
};

} // namespace clreduce
