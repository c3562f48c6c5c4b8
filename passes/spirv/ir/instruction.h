#pragma once
// SPIR-V instructions, and their text encoding in a test case.
//
// A module is encoded as one header line, then one line of decimal words for each instruction. Each instruction is one
// token. A letter marks the words that SPIRV-Tools has identified as IDs, and the word `o0` marks an opaque
// instruction:
//
//   61 t8 r28 i27 2 4    encodes    %28 = OpLoad %8 %27 Aligned 4

#include <boost/container/small_vector.hpp>
#include <spirv/unified1/spirv.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clreduce::spirv {

using Id = uint32_t;

struct Operand {
  uint32_t word = 0;
  bool isId = false;

  bool operator==(const Operand&) const = default;
};
/// Returns an operand that refers to the ID `word`.
inline Operand makeIdOperand(Id word) { return {word, true}; }

struct Instruction {
  spv::Op opcode = spv::OpNop;
  Id type = 0, result = 0;
  boost::container::small_vector<Operand, 4> operands{};
  bool isOpaque = false; ///< True if SPIRV-Tools does not recognize the opcode or one of the operands. See parser.h.

  /// Returns a pseudo-instruction, valid only in an edit, that replaces all uses of `result` with `replacementId`.
  static Instruction createAlias(Id result, Id replacementId) {
    return {spv::OpNop, 0, result, {makeIdOperand(replacementId)}};
  }
  bool isAlias() const { return opcode == spv::OpNop && result != 0; }

  /// Returns the word at `operandIndex`, or 0 if the index is out of range.
  uint32_t operator[](size_t operandIndex) const {
    return operandIndex < operands.size() ? operands[operandIndex].word : 0;
  }
  /// Returns true if the opcode is one of `ops`.
  template <class... Ops> bool hasOpcode(Ops... ops) const { return ((opcode == ops) || ...); }
  bool isTerminator() const { return (opcode >= spv::OpBranch && opcode <= spv::OpUnreachable); }
  bool isBranch() const { return hasOpcode(spv::OpBranch, spv::OpBranchConditional, spv::OpSwitch); }
  bool isDecoration() const {
    return (opcode >= spv::OpDecorate && opcode <= spv::OpGroupMemberDecorate) ||
           hasOpcode(spv::OpDecorateId, spv::OpDecorateString);
  }
  /// Returns true for a name, decoration or execution mode, which only describes its first operand.
  bool isAnnotation() const {
    return (isDecoration() && result == 0) ||
           hasOpcode(spv::OpName, spv::OpMemberName, spv::OpExecutionMode, spv::OpExecutionModeId);
  }
  /// Returns true for a decoration that gives its target the linkage type Import.
  bool isImportDecoration() const {
    return opcode == spv::OpDecorate && (*this)[1] == spv::DecorationLinkageAttributes &&
           operands.back().word == spv::LinkageTypeImport;
  }
  /// Returns the IDs of a branch's target labels, or an empty vector for any other instruction.
  std::vector<Id> getBranchTargets() const;

  /// Returns the literal string that starts at `operandIndex`.
  std::string getString(size_t operandIndex) const;
  /// Returns a copy in which `text` replaces the literal string that starts at `operandIndex`.
  Instruction copyWithString(size_t operandIndex, std::string_view text) const;
  /// Returns the operand index of a user-defined string, such as a name, a path or source text, or std::nullopt if the
  /// instruction has none.
  std::optional<size_t> findUserStringOperand() const;
  /// Returns a copy without up to `count` operands, starting at `operandIndex`.
  Instruction copyWithoutOperands(size_t operandIndex, size_t count = 1) const;

  /// Calls `visit` with the result type and with each ID operand.
  template <class Visit> void forEachUse(Visit visit) const {
    if (type != 0) visit(type);
    for (const Operand& operand : operands)
      if (operand.isId) visit(operand.word);
  }

  bool operator==(const Instruction&) const = default;
};

struct Header {
  uint32_t version = 0, generator = 0, bound = 0;
};

/// Returns the line that encodes `header`, including the newline.
std::string formatHeaderLine(const Header& header);
/// Appends the line that encodes `instruction` to `text`.
void appendInstructionLine(std::string& text, const Instruction& instruction);
/// Returns the header that the first line of `text` encodes.
Header parseHeaderLine(std::string_view text);
/// Returns the instructions that the lines of `text` encode. Skips a header line.
std::vector<Instruction> parseInstructionLines(std::string_view text);

} // namespace clreduce::spirv
