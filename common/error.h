#pragma once
// Exit codes, and the exceptions for user-facing errors and failed system calls.

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace clreduce {

/// The exit codes of the `clreduce` command.
enum class ExitCode : uint8_t {
  Success = 0,
  NotFailing = 1,
  UsageError = 2,
  OracleUnavailable = 3,
  BudgetExhausted = 4,
  Interrupted = 130
};

/// An error that terminates the command with an exit code. Its message tells the user the cause and the next step.
class Error : public std::runtime_error {
public:
  template <class... Args>
  Error(ExitCode code, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), exitCode_(code) {}

  ExitCode getExitCode() const { return exitCode_; }

private:
  ExitCode exitCode_;
};

/// Returns `result`, the return value of a system call. If it is negative, throws a std::system_error with `errno` and
/// `message`.
template <class Result> Result checkSystemCall(Result result, const std::string& message) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), message);
  return result;
}

} // namespace clreduce
