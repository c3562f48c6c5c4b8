#pragma once
// Failure signatures: short strings that identify a bug, used to deduplicate failures and to test candidates.

#include "oracle/execution_result.h"

namespace clreduce {

/// Returns the signature of `result` as "KIND in STAGE: DETAILS", or an empty string if `result` is not a failure.
/// DETAILS is the compiler's normalized error message, or else its stack frames. `source` is all the text that may
/// contain user-defined identifiers.
std::string computeSignature(const ExecutionResult& result, std::string_view source);

/// Returns true if the signatures `first` and `second` are equal, with the compile and link stages treated as the build
/// stage.
bool areSignaturesEquivalent(const std::string& first, const std::string& second);

/// Returns the name of the OpenCL error `code`, such as "CL_INVALID_VALUE", or "OpenCL error N" if it is unknown.
std::string getOpenClErrorName(int code);

/// The maximum number of frames in a stack trace. A trace that reaches the limit is classified as unbounded recursion.
/// A lower limit misclassifies deep call chains; a higher one slows down unwinding.
inline constexpr size_t maxStackDepth = 1024;

} // namespace clreduce
