// Prunes the text that Clang reads before each source: its predefined macros and opencl-c-base.h. That text defines
// about 800 macros and 60 vector types, and dominates the parse time of a small source. A definition is kept only if
// its name is reachable from the identifiers of the source, or if Clang looks it up implicitly, so pruning does not
// change any diagnostic.
#pragma once

#include "passes/frontend/test_case.h"

#include <llvm/ADT/StringMap.h>

namespace clreduce {

struct PreambleText {
  std::string predefines; ///< The predefined macros, in the format of clang::Preprocessor::getPredefines().
  std::string header;     ///< The contents of opencl-c-base.h.
};

class Preamble {
public:
  explicit Preamble(const PreambleText& text);

  /// Returns true if `testCase` is one source that literally contains each identifier that the parser receives: it has
  /// no directive, macro option, line splice or trigraph.
  static bool canPruneFor(const TestCase& testCase);

  /// Returns the preamble without the definitions that `source` cannot use. `source` is all text that follows the
  /// preamble. Returns std::nullopt if `source` uses a macro that pastes tokens.
  std::optional<PreambleText> removeUnusedDefinitions(std::string_view source) const;

private:
  /// One logical line, without the comments around it.
  struct Line {
    std::string text;
    bool isInHeader = false;
    bool isAlwaysKept = false;
    bool isVectorTypedef = false;
  };

  /// Splits `text` into lines, and appends them to `lines_`.
  void addLines(const std::string& text, bool isInHeader);
  /// Sets `isKept` for the lines that define a name that `text` uses, directly or through other such lines.
  void markUsedDefinitions(std::string_view text, std::vector<bool>& isKept) const;

  std::vector<Line> lines_;
  llvm::StringMap<std::vector<size_t>> definitions_; ///< Maps a name to indices into `lines_`.
  std::vector<bool> isKeptForAnySource_; ///< Element N is true if `lines_[N]` is kept regardless of the source.
};

} // namespace clreduce
