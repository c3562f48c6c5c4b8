// The errors that reject an input: it passes, has undefined behaviour, or has an ordinary compile error.
#pragma once

#include "common/error.h"
#include "reducer/input/input.h"
#include "reducer/interestingness/test_config.h"

namespace clreduce {

/// Thrown if the compiler processes the input without a failure.
class InputPassesError : public Error {
  using Error::Error;
};

/// Thrown if the input cannot be checked for undefined behaviour, or none of its results can be compared.
class InputInconclusiveError : public Error {
  using Error::Error;
};

/// Throws the error for an input that includes `fileName`, which does not exist.
[[noreturn]] void rejectMissingInclude(const std::string& fileName);
/// Throws the error for `result`, in which the compiler correctly rejects the input for `reason`.
[[noreturn]] void rejectSourceError(const std::string& reason, const ExecutionResult& result);
/// Throws the error for an input that `compiler` rejects only because of its encoding.
[[noreturn]] void rejectEncoding(const Compiler& compiler);
/// Throws the error for `result`, a run of `input` that does not match the criterion of `config` under `settings`.
[[noreturn]] void rejectMismatch(const Settings& settings, const Input& input, const TestConfig& config,
                                 const ExecutionResult& result);

} // namespace clreduce
