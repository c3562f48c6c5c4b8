// Provenance of preprocessed tokens: the files, lines and macro invocations that produced them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clreduce {

struct SourceLine {
  std::string file; ///< The name of the file; empty for the main source.
  unsigned line = 0;

  auto operator<=>(const SourceLine&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(file, line); }
};

/// The file name of the main source in `#line` directives, and thus in messages that include a line number.
inline constexpr const char* mainSourcePlaceholder = "clreduce-input";

/// A byte range of a physical file, regardless of `#line` directives.
struct FileRange {
  /// A TestCase::Part name or an absolute path; std::nullopt if the range is not in a file.
  std::optional<std::string> file{};
  uint32_t begin = 0, end = 0;

  auto operator<=>(const FileRange&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(file, begin, end); }
};

/// A macro invocation that is written in a file, outside any macro definition.
struct MacroInvocation {
  FileRange call{};
  /// The range from the macro's name to the end of its body. The range has no file for a `-D` option.
  FileRange definition{};

  template <class Archive> void serialize(Archive& archive) { archive(call, definition); }
};

/// The provenance of one token of the preprocessed test case.
struct Origin {
  static constexpr const char* commandLineFileName = "<command line>"; ///< Clang's file name for `-D` options.

  SourceLine useLine{};                                     ///< The line of the token or macro invocation.
  std::vector<std::pair<std::string, SourceLine>> macros{}; ///< The expanded macros, innermost first.
  std::optional<uint32_t> offset{};                         ///< The spelling's offset in the test case, if any.

  FileRange spellingRange{}, expansionRange{}; ///< The token's spelling, and the outermost invocation that produced it.
  /// The outermost invocation, and the invocation whose macro body produced the token. The two differ for a token
  /// inside a macro argument.
  MacroInvocation outerInvocation{}, innerInvocation{};
  std::string function{}; ///< The name of the enclosing function if the test case is a SPIR-V module.

  template <class Archive> void serialize(Archive& archive) {
    archive(useLine, macros, offset, spellingRange, expansionRange, outerInvocation, innerInvocation, function);
  }
};

} // namespace clreduce
