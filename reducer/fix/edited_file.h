// Applies text changes to a source file, and renders the changed lines under an optional `#ifdef` guard.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clreduce {

/// Replaces the bytes [begin, end) of a file.
struct TextChange {
  uint32_t begin = 0, end = 0;
  std::string text{};

  bool operator==(const TextChange&) const = default;
};

/// Returns the offset in `text` of the start of the line that contains `offset`.
size_t findLineStart(const std::string& text, size_t offset);
/// Appends `text` to `output`, with a separating space if two tokens would otherwise merge.
void appendTokens(std::string& output, std::string_view text);

/// A source file that is changed in several steps and retains the original text of each changed line.
class EditedFile {
public:
  struct Layout {
    std::string comment{};  ///< The comment that is inserted before the first change.
    std::string prologue{}; ///< The lines that are inserted at the start of the file.
    /// If nonempty, a build that does not define this macro compiles the original lines.
    std::string guardMacro{};
    /// True to emit `#line` directives, which a source that expands `__LINE__` requires.
    bool keepsLineNumbers = false;
  };

  explicit EditedFile(std::string original);

  const std::string& getOriginalText() const { return original_; }
  const std::string& getText() const { return text_; }
  /// Applies `changes`, whose offsets refer to `getText()`. Each line break in their text is converted to the file's
  /// line ending and followed by the indentation of the changed line.
  void applyChanges(std::vector<TextChange> changes);
  /// Merges the lines that overlap the bytes [`begin`, `end`) of `getText()` into one hunk, so that no directive is
  /// inserted into the arguments of a macro.
  void joinLines(uint32_t begin, uint32_t end);
  /// Returns the new contents of the file, with the comment, prologue and guard of `layout`.
  std::string renderText(const Layout& layout) const;

private:
  /// One or more consecutive lines between which no directive may be inserted.
  struct Hunk {
    std::string original, current;
  };

  std::string original_, text_, lineEnding_;
  /// The hunks of the file. The first hunk contains only the byte order mark, if there is one.
  std::vector<Hunk> hunks_;
};

} // namespace clreduce
