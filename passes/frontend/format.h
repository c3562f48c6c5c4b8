// Formats the sources of a test case with clang-format.
#pragma once

#include "passes/frontend/token_stream.h"

namespace clreduce {

/// Returns the text of `code` with each file formatted. The layout depends on the tokens, not on the original white
/// space.
std::string formatSources(const TokenStream& code);

} // namespace clreduce
