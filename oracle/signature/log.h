#pragma once
// Extracts error messages, stack traces and signals from the output of a failed compiler.

#include "oracle/execution_result.h"

#include <optional>

namespace clreduce {

/// Returns the failed assertion, UNREACHABLE location or Rust panic location in `output`, or std::nullopt if there is
/// none. This text is constant in the compiler's binary, so it contains nothing from the kernel.
std::optional<std::string> findAssertionMessage(const std::string& output);
/// Returns the internal error message in `output`, such as "LLVM ERROR: ...", or std::nullopt if there is none.
std::optional<std::string> findFatalErrorMessage(const std::string& output);
/// Returns the line of `output` that explains why a build failed or a tool exited, without its source location. Returns
/// an empty string if there is none.
std::string findErrorMessage(const std::string& output);
/// Returns "pass 'NAME'" for the last "Running pass" line in `output`, or std::nullopt if there is none.
std::optional<std::string> findInnermostLlvmPass(const std::string& output);

/// Returns the frames of the backtrace that a tool printed in `output`. The result is empty if there is no backtrace.
StackTrace parsePrintedStackTrace(const std::string& output);
/// Returns true if `output` reports an internal compiler error, as opposed to an error in the source.
bool indicatesInternalError(const std::string& output);
/// Returns true if `output` reports a failed memory allocation.
bool indicatesOutOfMemory(const std::string& output);
/// Returns the signal that terminated a compiler subprocess, as a compiler driver such as Clang's reports it in
/// `output`. Returns std::nullopt if there is no such report.
std::optional<int> parseReportedSignal(const std::string& output);

} // namespace clreduce
