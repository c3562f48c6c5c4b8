#include "passes/spirv/ir/instruction.h"

#include "oracle/job.h"

#include <fmt/format.h>

#include <charconv>
#include <ranges>

namespace clreduce::spirv {
namespace {

Instruction parseInstructionLine(std::string_view line) {
  Instruction instruction;
  for (const char *cursor = line.data(), *end = cursor + line.size(); cursor < end; ++cursor) {
    const bool isFirst = cursor == line.data();
    const char prefix = *cursor > '9' ? *cursor++ : ' ';
    uint32_t word = 0;
    cursor = std::from_chars(cursor, end, word).ptr;
    if (isFirst)
      instruction.opcode = static_cast<spv::Op>(word);
    else if (prefix == 'o')
      instruction.isOpaque = true;
    else if (prefix == 't' || prefix == 'r')
      (prefix == 't' ? instruction.type : instruction.result) = word;
    else
      instruction.operands.push_back({word, prefix == 'i'});
  }
  return instruction;
}

/// Returns the number of words that `text` occupies as a null-terminated literal string.
size_t countStringWords(std::string_view text) { return text.size() / sizeof(uint32_t) + 1; }

} // namespace

std::vector<Id> Instruction::getBranchTargets() const {
  std::vector<Id> labels;
  for (size_t operandIndex = opcode == spv::OpBranch ? 0 : 1; isBranch() && operandIndex < operands.size();
       ++operandIndex)
    if (operands[operandIndex].isId) labels.push_back(operands[operandIndex].word);
  return labels;
}

std::string Instruction::getString(size_t operandIndex) const {
  std::string text;
  for (; operandIndex < operands.size() && !text.contains('\0'); ++operandIndex)
    text += encodeNumber(operands[operandIndex].word);
  return truncateAtNul(text);
}

Instruction Instruction::copyWithString(size_t operandIndex, std::string_view text) const {
  Instruction copy = copyWithoutOperands(operandIndex, countStringWords(getString(operandIndex)));
  std::string padded(text);
  padded.resize(countStringWords(text) * sizeof(uint32_t));
  for (size_t wordIndex = 0; wordIndex < countStringWords(text); ++wordIndex)
    copy.operands.insert(copy.operands.nth(operandIndex + wordIndex),
                         Operand{decodeNumber<uint32_t>(padded, wordIndex * sizeof(uint32_t))});
  return copy;
}

std::optional<size_t> Instruction::findUserStringOperand() const {
  if (hasOpcode(spv::OpString, spv::OpSourceContinued, spv::OpModuleProcessed, spv::OpTypeOpaque)) return 0;
  if (opcode == spv::OpName) return 1;
  const bool isNaming =
      isDecoration() && ((*this)[1] == spv::DecorationLinkageAttributes || (*this)[1] == spv::DecorationUserSemantic);
  if (isNaming || hasOpcode(spv::OpEntryPoint, spv::OpMemberName)) return 2;
  return opcode == spv::OpSource && operands.size() > 3 ? std::optional<size_t>(3) : std::nullopt;
}

Instruction Instruction::copyWithoutOperands(size_t operandIndex, size_t count) const {
  Instruction copy = *this;
  const auto getIterator = [&](size_t index) { return copy.operands.nth(std::min(index, operands.size())); };
  copy.operands.erase(getIterator(operandIndex), getIterator(operandIndex + std::min(count, operands.size())));
  return copy;
}

std::string formatHeaderLine(const Header& header) {
  return fmt::format("{}0 {} {} {}\n", spirvMagic, header.version, header.generator, header.bound);
}

void appendInstructionLine(std::string& text, const Instruction& instruction) {
  const auto appendWord = [&](std::string_view prefix, uint32_t word) {
    text.append(prefix).append(fmt::format_int(word).c_str());
  };
  appendWord("", instruction.opcode);
  if (instruction.isOpaque) appendWord(" o", 0);
  if (instruction.type != 0) appendWord(" t", instruction.type);
  if (instruction.result != 0) appendWord(" r", instruction.result);
  for (const Operand& operand : instruction.operands) appendWord(operand.isId ? " i" : " ", operand.word);
  text += '\n';
}

Header parseHeaderLine(std::string_view text) {
  const Instruction fields = parseInstructionLine(text.substr(0, text.find('\n')).substr(spirvMagic.size()));
  return {fields[0], fields[1], fields[2]};
}

std::vector<Instruction> parseInstructionLines(std::string_view text) {
  std::vector<Instruction> instructions;
  for (const auto characters : std::views::split(text, '\n'))
    if (const std::string_view line(characters); !line.empty() && !isSpirv(line))
      instructions.push_back(parseInstructionLine(line));
  return instructions;
}

} // namespace clreduce::spirv
