// The test case: the input of a reduction and of each pass, stored as one text with stable token IDs.
#pragma once

#include "common/files.h"
#include "common/string_utils.h"
#include "passes/frontend/edit.h"
#include "passes/frontend/token.h"

#include <map>
#include <memory>
#include <optional>

namespace clreduce {

class Language;

/// Build options, settings, sources and headers encoded as one text, so that the same edits and the same search apply
/// to all of them. Each option and each setting is one token, and a file-start token precedes each file. NUL bytes
/// delimit these tokens.
///
/// A setting is `link OPTIONS`, `launch KERNEL SIZES` or `argument PARAMETER DATA`.
class TestCase {
public:
  static constexpr std::string_view linkedPrefix = "linked-";
  struct Setting {
    uint32_t token = 0;
    std::string_view value;
  };
  /// The byte range and the tokens of one file.
  struct Part {
    std::string name; ///< The file name; empty for the main source. An absolute path overrides the file at that path.
    uint32_t begin = 0, end = 0;
    Span tokens{};

    /// Returns true for a translation unit and false for a header.
    bool isUnit() const { return name.empty() || name.starts_with(linkedPrefix); }
  };

  TestCase() = default;
  /// Tokenizes the encoded `text`.
  explicit TestCase(std::string text);
  /// Creates a test case with the main source `source` and the build options `options`.
  TestCase(const std::string& source, const std::vector<std::string>& options);

  /// Returns the encoded token for the build option `option`.
  static std::string encodeOption(std::string_view option);
  /// Returns the encoded token for the setting `key` with `value`.
  static std::string encodeSetting(std::string_view key, std::string_view value);
  /// Returns the encoded token that starts the file `name`.
  static std::string encodeFileStart(std::string_view name);

  /// Returns a copy with `patch` applied. Unchanged and copied tokens keep their IDs.
  TestCase applyPatch(const Patch& patch) const;

  const std::string& getText() const { return text_; }
  /// Returns a hash of the exact text, in constant time.
  uint64_t getTextHash() const { return textHash_; }
  const std::vector<Token>& getTokens() const { return tokens_; }
  uint32_t getTokenCount() const { return static_cast<uint32_t>(tokens_.size()); }
  /// Returns the spelling of the token at index `token`, or an empty string if the index is out of range. Omits the
  /// delimiters of an option, a setting or a file start.
  std::string_view getSpelling(uint32_t token) const;
  /// Returns the tokens that start in the byte range [`begin`, `end`).
  Span findTokensInRange(uint32_t begin, uint32_t end) const;
  /// Returns the ID that the next new token will get, which is an exclusive upper bound on the token IDs.
  uint32_t getNextTokenId() const { return nextTokenId_; }
  /// Shifts the token IDs from `firstNewId` upward, so that they start at `firstFreeId`. Requires `firstFreeId` >=
  /// `firstNewId`.
  void renumberNewTokens(uint32_t firstNewId, uint32_t firstFreeId);

  /// Returns all files in text order, starting with the main source.
  std::vector<Part> getParts() const;
  /// Returns the text of the file `part`.
  std::string_view getContent(const Part& part) const {
    return std::string_view(text_).substr(part.begin, part.end - part.begin);
  }
  /// Returns the text of the main source.
  std::string getMainSource() const;
  /// Returns the language of the main source. A SPIR-V module has the encoding of passes/spirv/ir/instruction.h.
  const Language& getLanguage() const;
  /// Returns the headers that the test case embeds.
  std::vector<SourceFile> getHeaders() const;
  /// Returns the build options.
  std::vector<std::string> getOptions() const;
  /// Returns the translation units, starting with the main source.
  std::vector<Part> getUnits() const;
  /// Returns the translation units other than the main source.
  std::vector<SourceFile> getLinkedSources() const;
  /// Returns the settings whose key is `key`.
  std::vector<Setting> getSettings(std::string_view key) const;
  /// Returns the linker options, or std::nullopt if the test case has no separate link step.
  std::optional<std::string> getLinkOptions() const;
  /// Returns a copy with `encodedTokens`, which are options or settings, inserted after the existing options.
  TestCase addSettings(const std::string& encodedTokens) const;

  /// Returns a test case with the encoded `text` and new token IDs that shares the argument data of this one.
  TestCase replaceText(std::string text) const;
  /// Returns the contents of large kernel arguments, keyed by LargeArgument::dataKey. Empty in the frontend server.
  std::map<uint32_t, std::string>& getArgumentData() const { return *argumentData_; }

  /// Returns the size by which the search orders test cases.
  TestCaseSize computeSize() const;
  /// Returns the token count that is shown to users: the tokens of the source code and of the `-D` options.
  size_t countCodeTokens() const;
  /// Returns a hash of the text that ignores insignificant white space.
  uint64_t computeFingerprint() const;

private:
  /// Stores `text`, its hash and its tokens, whose IDs are zero.
  void setText(std::string text);

  std::string text_;
  uint64_t textHash_ = 0;
  std::vector<Token> tokens_;
  std::shared_ptr<std::map<uint32_t, std::string>> argumentData_ = std::make_shared<std::map<uint32_t, std::string>>();
  uint32_t nextTokenId_ = 0;
};

} // namespace clreduce
