#pragma once
// A read-only SPIR-V module with its def-use chains, and the extents of its functions and blocks.

#include "passes/frontend/test_case.h"
#include "passes/spirv/ir/instruction.h"

#include <ranges>
#include <utility>

namespace clreduce::spirv {

/// The zero-based index of an instruction in its module.
using InstructionIndex = uint32_t;

/// Returns the range of the instruction indices in `span`.
inline auto getSpanIndices(Span span) { return std::views::iota(span.first, span.end); }

/// The input of every SPIR-V pass.
class Module {
public:
  /// Parses and indexes the first source of `testCase`.
  explicit Module(TestCase testCase);

  const Instruction& operator[](InstructionIndex index) const { return instructions_[index]; }
  const std::vector<Instruction>& getInstructions() const { return instructions_; }
  /// Returns the range of all instruction indices.
  auto getIndices() const { return getSpanIndices({0, static_cast<InstructionIndex>(instructions_.size())}); }
  /// Returns the indices of the instructions whose opcode is one of `ops`, in ascending order.
  template <class... Ops> std::vector<InstructionIndex> findInstructions(Ops... ops) const {
    return getIndices() |
           std::views::filter([&](InstructionIndex index) { return instructions_[index].hasOpcode(ops...); }) |
           std::ranges::to<std::vector>();
  }

  /// Returns true if the module has more than 4000 instructions, which makes it so expensive to compile that only large
  /// deletions are tested.
  bool isLarge() const { return instructions_.size() > 4000; }

  /// Returns the instruction that defines `id`, or an OpNop if `id` is undefined.
  const Instruction& getDefinition(Id id) const;
  /// Returns the index of the instruction that defines `id`. Throws if `id` is undefined.
  InstructionIndex getDefinitionIndex(Id id) const { return definitionIndices_.at(id).value(); }
  /// Returns the indices of the instructions that use `id`, ascending and without duplicates. Excludes its annotations.
  const std::vector<InstructionIndex>& getUsers(Id id) const { return users_.at(id); }
  /// Returns the indices of the names, decorations and execution modes whose target is `id`.
  const std::vector<InstructionIndex>& getAnnotations(Id id) const { return annotations_.at(id); }
  /// Returns the instruction that defines the type of `value`.
  const Instruction& getValueType(Id value) const { return getDefinition(getDefinition(value).type); }
  /// Returns the highest ID that the module defines or uses, plus 1.
  Id getIdBound() const { return static_cast<Id>(definitionIndices_.size()); }

  /// Returns the function that contains the instruction at `index`, or an empty span if none does.
  Span getEnclosingFunction(InstructionIndex index) const { return enclosingFunctions_[index]; }
  /// Returns the block that contains the instruction at `index`, or an empty span if none does.
  Span getEnclosingBlock(InstructionIndex index) const { return enclosingBlocks_[index]; }
  /// Returns false if the function at index `function` is only a declaration.
  bool hasBody(InstructionIndex function) const {
    return static_cast<bool>(getEnclosingBlock(getEnclosingFunction(function).getLastIndex() - 1));
  }
  /// Returns the indices of the parameters of the function at index `function`.
  std::vector<InstructionIndex> getParameters(InstructionIndex function) const;
  /// Returns the ID of OpTypeVoid, or 0 if the module does not declare that type.
  Id findVoidType() const;

  /// Returns true if the instruction at `index` is a core debug instruction or belongs to a debug instruction set.
  bool isDebugInformation(InstructionIndex index) const;
  /// Returns each composite type that `access` indexes into, paired with the operand index of that step. The result is
  /// empty unless `access` is an access chain, OpCompositeExtract or OpCompositeInsert.
  std::vector<std::pair<Id, size_t>> getAccessPath(const Instruction& access) const;
  /// Returns the index of the member that `access` selects with its operand at `operandIndex`.
  uint32_t getMemberIndex(const Instruction& access, size_t operandIndex) const;
  /// Returns true if `constant` is used as an array length or as the index of a struct member.
  bool isStructuralConstant(Id constant) const;

  const TestCase& getTestCase() const { return testCase_; }
  /// Returns the test case's token for the instruction at `index`.
  const Token& getToken(InstructionIndex index) const { return testCase_.getTokens()[firstToken_ + index]; }
  /// Returns the instructions in the byte range [`begin`, `end`) of the test case.
  Span findInstructionsInByteRange(uint32_t begin, uint32_t end) const;

private:
  TestCase testCase_;
  std::vector<Instruction> instructions_;
  uint32_t firstToken_;
  std::vector<std::optional<InstructionIndex>> definitionIndices_;
  std::vector<std::vector<InstructionIndex>> users_, annotations_;
  std::vector<Span> enclosingFunctions_, enclosingBlocks_;
};

} // namespace clreduce::spirv
