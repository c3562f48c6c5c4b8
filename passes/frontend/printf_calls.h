// Parses printf formats, and checks OpenCL C's rule that the format and each argument for `%s` are string literals.
// Clang checks only their types.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace clang {
class ASTContext;
} // namespace clang

namespace clreduce {

/// Returns the conversion specifications in `format` that consume an argument, such as `%5d` and `%v4hlf`.
std::vector<std::string> findPrintfConversions(std::string_view format);

enum class PrintfViolation : uint8_t {
  NonLiteralFormat,
  NonLiteralString,  ///< The argument for `%s` is, for example, a variable.
  IntegerString,     ///< The argument for `%s` is an integer, possibly with a cast, as in `(char *)0`.
  ConditionalString, ///< The argument for `%s` selects one of several literals, as in `c ? "a" : "b"`.
};

/// Returns the kinds of violation among all printf calls in `ast`.
std::set<PrintfViolation> findPrintfViolations(clang::ASTContext& ast);

} // namespace clreduce
