// Runs Clang's preprocessor on a test case, and records its output, includes, skipped ranges and token provenance.
#pragma once

#include "oracle/header_lookup.h"
#include "passes/frontend/dialect.h"
#include "passes/frontend/origin.h"
#include "passes/frontend/token_stream.h"

namespace clreduce {

class ConfigurationTracker;

/// The result of preprocessing each translation unit of a test case.
struct PreprocessedSource {
  /// One `#include` directive that was resolved to a file.
  struct Include {
    std::string includer;       ///< The path of the including file; empty if it is part of the test case.
    uint32_t offset = 0;        ///< The directive's offset in `includer`, or else in the text of the test case.
    std::string spelling;       ///< The header name between the delimiters.
    std::string path;           ///< The canonical path of the header; empty if it is part of the test case.
    std::string unresolvedPath; ///< The path of the header before symbolic links are resolved.
    std::string text;
    bool isEntered = false; ///< False if Clang skipped the header because of its include guard.
  };

  struct Unit {
    /// The preprocessed text. Pragmas, `clreduce:` markers and OpenCL's built-in macros are preserved.
    std::string flatText;
    /// Maps the offset of each token in `flatText` to its provenance; empty unless `recordsOrigins` is true.
    std::map<uint32_t, Origin> origins;
    std::vector<HeaderLookup> lookups;
  };

  /// Preprocesses `source` in `dialect`. Fills Unit::origins if `recordsOrigins` is true. `trackers` is null, or has
  /// one element for each translation unit of `source`.
  PreprocessedSource(const TokenStream& source, const Dialect& dialect, bool recordsOrigins = false,
                     ConfigurationTracker* trackers = nullptr);

  /// Returns the edit that replaces each source with its preprocessed text, and deletes the headers and preprocessor
  /// options. If `emitsLineDirectives` is true, `#line` directives record the original locations.
  EditBuilder createFlattenEdit(bool emitsLineDirectives = false) const;

  const TokenStream& code;
  bool succeeded = false;
  std::vector<Unit> units;
  std::vector<Include> includes;
  std::vector<std::pair<uint32_t, uint32_t>> skippedRanges; ///< The byte ranges of the inactive conditional branches.
  /// The macros that would change the output if the compiler predefined them.
  std::set<std::string> testedMacros;
};

/// Returns false if `code` is already preprocessed.
bool needsPreprocessor(const TokenStream& code);

} // namespace clreduce
