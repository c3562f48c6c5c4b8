// Detects non-conforming and implementation-defined constructs that Clang accepts.
#pragma once

#include "passes/frontend/dialect.h"

namespace clreduce {

class TokenStream;

struct ConformanceWarning {
  enum class Kind : uint8_t {
    ClangWarning,
    Recursion,
    InlineAssembly,
    IrreducibleControlFlow,
    NonLiteralPrintfArgument,
    UnvalidatedInstructions, ///< A SPIR-V module has instructions that are newer than the validator.
  };
  std::string message;
  Kind kind = Kind::ClangWarning;

  auto operator<=>(const ConformanceWarning&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(message, kind); }
};

/// Parses `code` in `dialect`, and returns one warning for each construct that Clang accepts but that OpenCL C forbids
/// or leaves implementation-defined.
std::vector<ConformanceWarning> findConformanceWarnings(const TokenStream& code, const Dialect& dialect);

} // namespace clreduce
