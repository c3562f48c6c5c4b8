// Edits as data: a Replacement changes one byte range, an Edit is an atomic set of replacements, and a Patch merges
// non-conflicting edits.
#pragma once

#include "passes/frontend/dependency.h"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace clreduce {

/// Replacement text. It records which ranges are copied from the test case, so that moved tokens keep their IDs.
struct Text {
  /// Records that the `size` bytes at `offset` in `bytes` are a copy of the bytes at `sourceOffset` in the test case.
  struct Copy {
    uint32_t offset = 0, sourceOffset = 0, size = 0;

    template <class Archive> void serialize(Archive& archive) { archive(offset, sourceOffset, size); }
  };
  std::string bytes;
  std::vector<Copy> copies;

  Text() = default;
  Text(std::string plainText) : bytes(std::move(plainText)) {} // NOLINT(google-explicit-constructor)
  Text(const char* plainText) : bytes(plainText) {}            // NOLINT(google-explicit-constructor)
  /// Appends `suffix`, including its copy records, and returns `*this`.
  Text& operator+=(const Text& suffix);
  friend Text operator+(Text left, const Text& right) { return std::move(left += right); }

  template <class Archive> void serialize(Archive& archive) { archive(bytes, copies); }
};

/// Replaces one byte range of a test case with `text`.
struct Replacement {
  uint32_t begin = 0, end = 0; ///< The replaced byte range in the text of the test case.
  Text text{};
  /// True if the range is a list element, which is deleted with one adjacent comma. The other replacements determine
  /// which comma is deleted.
  bool removesComma = false;
  /// True if the range is edited only because the declaration that it references is deleted. In a rewrite, true for a
  /// definition that several rewrites may share.
  bool isDependent = false;

  template <class Archive> void serialize(Archive& archive) { archive(begin, end, text, removesComma, isDependent); }
};

/// Selects the prior probability that the search assigns to an untested edit.
enum class EditKind : uint8_t {
  Delete,  ///< A deletion, which is uninteresting if it removes a token that the failure requires.
  Replace, ///< A deletion that also inserts text, which may itself trigger the failure.
  Rewrite, ///< A semantics-preserving edit, whose result is independent of which tokens are required.
  Cleanup, ///< An edit that is almost always interesting.
};

/// A set of replacements that are applied atomically.
struct Edit {
  /// In a rewrite's `seriesId`, the bits from this position up identify the variant, and the lower bits are a hash of
  /// the shape of the rewrite site.
  static constexpr unsigned variantShift = 32;

  std::vector<Replacement> replacements;
  EditKind kind = EditKind::Delete;
  uint16_t passIndex = 0;    ///< The index in getAllPasses() of the pass that generated the edit.
  int32_t tokensRemoved = 0; ///< The estimated size decrease; negative if the test case grows.
  uint64_t seriesId = 0; ///< The ID of a series of edits that the search tests in order; 0 if the edit is in no series.
  bool isSmallDecrement = false;          ///< True if the edit changes a large number by a small amount.
  std::vector<Dependency> dependencies{}; ///< The assumptions of a rewrite.

  template <class Archive> void serialize(Archive& archive) {
    archive(replacements, kind, passIndex, tokensRemoved, seriesId, isSmallDecrement, dependencies);
  }
};

/// A set of non-conflicting replacements. A replacement that is nested in another is dropped.
class Patch {
public:
  Patch() = default;
  explicit Patch(const Edit& edit) { add(edit); }

  /// Adds all replacements of `edit` and returns true. If any of them conflicts, adds none and returns false.
  bool add(const Edit& edit);
  /// Returns true if `replacement` partially overlaps an existing one, or replaces the same range with different text.
  bool conflictsWith(const Replacement& replacement) const;
  /// Adds `replacement`, which must not conflict. If ranges are nested, keeps only the outer replacement.
  void add(const Replacement& replacement);

  /// Returns the replacements in ascending order of offset.
  std::vector<Replacement> getReplacements() const;

private:
  std::map<std::pair<uint32_t, uint32_t>, Replacement> replacementsByRange_;
};

} // namespace clreduce
