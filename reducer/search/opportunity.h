#pragma once

#include "passes/frontend/test_case.h"
#include "passes/passes.h"

namespace clreduce {

/// A hash of an edit's pass, token IDs and new text. It identifies the same edit on a later snapshot.
using EditKey = uint64_t;

/// A reduction opportunity: an edit of one snapshot, with the tokens that it affects.
struct Opportunity {
  /// Locates `generatedEdit` in `testCase`.
  Opportunity(Edit generatedEdit, const TestCase& testCase);

  PassGroup getGroup() const { return getAllPasses()[edit.passIndex].group; }
  /// Returns true if the edit is uninteresting whenever the failure requires one of its tokens.
  bool removesTokens() const { return edit.kind == EditKind::Delete || edit.kind == EditKind::Replace; }
  /// Returns true for an edit of lines, brackets or tokens, which is usually invalid.
  bool isSyntaxUnaware() const { return getGroup() == PassGroup::LinesAndBrackets || getGroup() == PassGroup::Tokens; }

  Edit edit;
  std::vector<Span> spans; ///< The spans of all tokens that the edit removes or changes.
  /// The elements of `spans` that are removed only because they refer to code in the other spans.
  std::vector<Span> dependentSpans;
  Span primarySpan; ///< The last element of `spans` that is not in `dependentSpans`.
  EditKey key;
};

/// The edits for one candidate.
struct EditSet {
  std::vector<const Opportunity*> opportunities;
  double successProbability = 0; ///< The probability that the candidate is interesting.
  /// If set, the candidate is extended by follow-up edits of the passes up to this group.
  std::optional<PassGroup> lastFollowUpGroup{};
};

} // namespace clreduce
