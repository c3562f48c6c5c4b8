// The token-level interface of passes: TokenStream reads a test case, EditBuilder builds one edit, and EditCollector
// receives the edits of a pass.
#pragma once

#include "passes/frontend/test_case.h"

#include <initializer_list>

namespace clreduce {

/// The tokens of a test case, with bracket matching and line boundaries. Each `token` parameter is a token index.
class TokenStream {
public:
  explicit TokenStream(TestCase testCase);

  const TestCase& getTestCase() const { return testCase_; }
  uint32_t size() const { return testCase_.getTokenCount(); }
  const Token& getToken(uint32_t token) const { return testCase_.getTokens()[token]; }
  /// Returns the spelling of `token`, or an empty string if `token` is out of range.
  std::string_view operator[](uint32_t token) const { return testCase_.getSpelling(token); }
  /// Returns true if `token` is in range and has the given `kind`.
  bool hasKind(uint32_t token, TokenKind kind) const { return token < size() && this->getToken(token).kind == kind; }
  /// Returns true if `token` is source code, rather than a build option, a setting or a file start.
  bool isCode(uint32_t token) const { return token < size() && this->getToken(token).kind < TokenKind::Option; }
  /// Returns true if `token` is source code and its spelling is in `spellings`.
  bool hasSpelling(uint32_t token, std::initializer_list<std::string_view> spellings) const;

  /// Returns the span from the bracket `opener` through its closing bracket, or an empty span if `opener` is not a
  /// matched opening bracket.
  Span getBracketSpan(uint32_t opener) const;
  /// Returns the number of brackets that are open before `token`.
  uint32_t getBracketDepth(uint32_t token) const { return bracketDepths_[token]; }
  /// Returns true if `span` closes each bracket that it opens, and no other.
  bool isBalanced(Span span) const;
  /// Returns the first token at or after `start` whose spelling is in `spellings`, skipping nested brackets. If there
  /// is none, returns the enclosing closing bracket or the end of the file.
  uint32_t findDelimiter(uint32_t start, std::initializer_list<std::string_view> spellings) const;
  /// Returns the comma-separated elements of `brackets`, a span that includes both brackets.
  std::vector<Span> splitAtCommas(Span brackets) const;
  /// Returns the tokens from `first` to the end of its line.
  Span getLineSpan(uint32_t first) const;
  /// Returns the span of each preprocessor directive.
  std::vector<Span> findDirectives() const;
  /// Returns the byte range [begin, end) of each comment in the text of the test case.
  std::vector<std::pair<uint32_t, uint32_t>> findComments() const;

  /// Returns the text of `span`. The copied tokens keep their IDs when the text is inserted.
  Text copyText(Span span) const;
  /// Returns the text of `span` with `substitutions` applied. Their spans must be disjoint and inside `span`.
  Text copyText(Span span, std::vector<std::pair<Span, Text>> substitutions) const;
  /// Returns the name at `nameIndex` in the sequence of short names that the test case does not use.
  std::string makeUnusedName(unsigned nameIndex = 0) const;

private:
  TestCase testCase_;
  std::vector<uint32_t> closingBrackets_, bracketDepths_;
};

/// Returns the name at `nameIndex` in the sequence a, b, ..., z, a1, b1, ...
std::string makeShortName(unsigned nameIndex);

/// Builds one edit from token-level operations, each of which returns `*this`. An operation on an empty span
/// invalidates the builder, since an empty span denotes code that cannot be edited, such as part of a macro expansion.
class EditBuilder {
public:
  /// Starts an edit of `code` with the given `kind`.
  explicit EditBuilder(const TokenStream& code, EditKind kind = EditKind::Delete) : code_(&code), kind_(kind) {}

  /// Replaces the tokens of `span` with `text`.
  EditBuilder& replace(Span span, Text text);
  /// Deletes the tokens of `span`.
  EditBuilder& remove(Span span) { return replace(span, {}); }
  /// Deletes the list element `span` and one adjacent comma.
  EditBuilder& removeListItem(Span span);
  /// Deletes the tokens of `outer` that precede or follow `inner`.
  EditBuilder& removeSurroundingTokens(Span outer, Span inner);
  /// Inserts `text` directly before `token`.
  EditBuilder& insertBefore(uint32_t token, Text text);
  /// Inserts `text` directly after `token`.
  EditBuilder& insertAfter(uint32_t token, Text text);
  /// Inserts `prefix` before `span` and `suffix` after it.
  EditBuilder& wrap(Span span, Text prefix, Text suffix) {
    return span ? insertBefore(span.first, std::move(prefix)).insertAfter(span.getLastIndex(), std::move(suffix))
                : invalidate();
  }
  /// Inserts the definition `text` before `token`. If several rewrites insert the same definition, mergeRewrites()
  /// keeps only the earliest copy.
  EditBuilder& addSharedDefinition(uint32_t token, Text text);
  /// Replaces the bytes [`begin`, `end`) of the test case with `text`.
  EditBuilder& replaceBytes(uint32_t begin, uint32_t end, Text text);
  /// Records that the rewrite is valid only in builds that satisfy the dependency `kind` for `span` and `name`.
  EditBuilder& addDependency(Dependency::Kind kind, Span span, std::string name = "");
  /// Sets the kind of the edit to `kind`.
  EditBuilder& setKind(EditKind kind);
  /// Marks the edit as impossible, so that build() returns std::nullopt.
  EditBuilder& invalidate();

  /// Returns the edit, or std::nullopt if the builder is invalid or has no replacements.
  std::optional<Edit> build() const;

protected:
  bool isEditingUses = false; ///< While this flag is true, new replacements have Replacement::isDependent set.

private:
  const TokenStream* code_;
  EditKind kind_;
  std::vector<Replacement> replacements_;
  std::vector<Dependency> dependencies_;
  bool isInvalid_ = false;
};

/// Collects the edits that a pass generates. If two edits remove equally many tokens, the search tries the earlier one
/// first.
class EditCollector {
public:
  /// Adds the edit of `builder`, unless it is invalid or empty. See Edit for `seriesId` and `isSmallDecrement`.
  void add(const EditBuilder& builder, uint64_t seriesId = 0, bool isSmallDecrement = false);
  /// Moves the collected edits out of the collector and returns them.
  std::vector<Edit> takeEdits() { return std::move(edits_); }

private:
  std::vector<Edit> edits_;
};

} // namespace clreduce
