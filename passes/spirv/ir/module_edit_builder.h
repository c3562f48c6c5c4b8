#pragma once
// Builds the edits that a SPIR-V pass generates.

#include "passes/spirv/ir/module.h"

namespace clreduce::spirv {

/// Builds one edit of a module. The edit may leave dangling uses, since `repairModule` removes them later.
class ModuleEditBuilder {
public:
  explicit ModuleEditBuilder(const Module& module, EditKind kind = EditKind::Delete) : module_(module), kind_(kind) {}

  /// Removes the instructions in `span`. Returns `*this`, as do all the mutators.
  ModuleEditBuilder& remove(Span span) { return addReplacement(span, {}, false); }
  /// Removes the instruction at `index`.
  ModuleEditBuilder& remove(InstructionIndex index) { return remove(Span::fromToken(index)); }
  /// Removes the transitive users of `id`. Listing them in the edit lets the search remove the users first.
  ModuleEditBuilder& removeUsers(Id id);
  /// Replaces the instruction at `index` with the sequence `replacement`.
  ModuleEditBuilder& replace(InstructionIndex index, const std::vector<Instruction>& replacement) {
    return addReplacement(Span::fromToken(index), replacement, false);
  }
  /// Replaces the instruction at `index` with the single instruction `replacement`.
  ModuleEditBuilder& replace(InstructionIndex index, const Instruction& replacement) {
    return replace(index, std::vector{replacement});
  }
  /// Removes the instruction at `index`, and replaces all uses of its result with `replacementId`.
  ModuleEditBuilder& replaceAllUses(InstructionIndex index, Id replacementId) {
    return replace(index, Instruction::createAlias(module_[index].result, replacementId));
  }

  /// Returns the edit, with `tokensRemoved` set to the net decrease in the instruction count.
  Edit buildEdit() const;

private:
  /// Replaces `span` with `replacement`. `isDependent` marks code that is removed only because it uses a removed
  /// result.
  ModuleEditBuilder& addReplacement(Span span, const std::vector<Instruction>& replacement, bool isDependent);

  const Module& module_;
  EditKind kind_;
  Patch patch_;
  int32_t addedInstructionCount_ = 0;
};

/// The edits that one run of a pass generates.
class ModuleEditList {
public:
  /// Appends the edit from `builder`, unless it is empty. `seriesId` and `isSmallDecrement` set the `Edit` fields of
  /// those names.
  void addEdit(const ModuleEditBuilder& builder, uint64_t seriesId = 0, bool isSmallDecrement = false);

  std::vector<Edit> edits;
};

} // namespace clreduce::spirv
