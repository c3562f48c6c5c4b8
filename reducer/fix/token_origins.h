// Maps preprocessed tokens to the file ranges and macro invocations that produced them.
#pragma once

#include "passes/frontend/frontend_client.h"

namespace clreduce {

/// A lazily loaded map from the tokens of a preprocessed test case to ranges of the user's files.
class TokenOrigins {
public:
  /// Selects the file range that represents a token produced by a macro.
  enum class Level : uint8_t {
    Statement, ///< The range of the outermost macro invocation.
    /// The range of the token in an argument of the outermost invocation, or else the range of the invocation.
    Argument,
  };

  /// `preprocessed` is the output of the preprocessor for `source`.
  TokenOrigins(FrontendClient& frontend, TestCase source, const TestCase& preprocessed)
      : frontend_(&frontend), source_(std::move(source)), preprocessed_(&preprocessed) {}

  const TestCase& getSource() const { return source_; }
  /// Queries the frontend for the origins of the tokens that `replacements` change or copy, and of `contextTokenCount`
  /// tokens on each side.
  void loadOrigins(const std::vector<Replacement>& replacements, uint32_t contextTokenCount);
  /// Returns the origin of `token`, or null if it is not loaded or belongs to a pragma.
  const Origin* findOrigin(uint32_t token) const;

  /// Returns the tokens that `replacement` replaces or, for an insertion, the adjacent token.
  Span getAnchor(const Replacement& replacement) const;
  /// Returns the tokens that `copy` refers to.
  Span getTokens(const Text::Copy& copy) const {
    return preprocessed_->findTokensInRange(copy.sourceOffset, copy.sourceOffset + copy.size);
  }
  /// Returns the file range that represents `token` at `level`. The range has no file if the origin is unknown.
  FileRange getRange(uint32_t token, Level level) const;
  /// Returns true if `token` and the preceding token have the same file range at `level`.
  bool splitsInvocation(uint32_t token, Level level) const;
  /// Returns all tokens of the outermost macro invocation that produced `token`.
  Span getInvocationTokens(uint32_t token) const;

private:
  FrontendClient* frontend_;
  TestCase source_;
  const TestCase* preprocessed_;
  std::map<uint32_t, Origin> origins_;
};

} // namespace clreduce
