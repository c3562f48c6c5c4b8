#include "passes/spirv/ir/parser.h"

#include "passes/spirv/ir/tools.h"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

namespace clreduce::spirv {
namespace {

constexpr Id maxIdCount = 1U << 22; // The ID bound among the universal limits of the SPIR-V specification.
constexpr size_t headerWordCount = 5;

/// The operand layout of a known opcode whose newer enumerants take only literal operands.
struct OperandLayout {
  bool hasResult;
  std::optional<size_t> idOperandIndex{};
};

const OperandLayout* findOperandLayout(spv::Op op) {
  static const std::map<spv::Op, OperandLayout> layouts{
      {spv::OpCapability, {false}},        {spv::OpMemoryModel, {false}},
      {spv::OpSource, {false, 2}},         {spv::OpExecutionMode, {false, 0}},
      {spv::OpDecorate, {false, 0}},       {spv::OpMemberDecorate, {false, 0}},
      {spv::OpDecorateString, {false, 0}}, {spv::OpMemberDecorateString, {false, 0}},
      {spv::OpExtInstImport, {true}},      {spv::OpTypeFloat, {true}},
      {spv::OpTypePointer, {true, 1}},     {spv::OpConstant, {true}},
      {spv::OpSpecConstant, {true}},       {spv::OpFunction, {true, 1}}};
  const auto found = layouts.find(op);
  return found != layouts.end() ? &found->second : nullptr;
}

spv_result_t addParsedInstruction(void* instructions, const spv_parsed_instruction_t* parsed) {
  Instruction& instruction =
      static_cast<std::vector<Instruction>*>(instructions)
          ->emplace_back(static_cast<spv::Op>(parsed->opcode), parsed->type_id, parsed->result_id);
  for (const spv_parsed_operand_t& operand : std::span(parsed->operands, parsed->num_operands)) {
    const bool isId = operand.type >= SPV_OPERAND_TYPE_ID && operand.type <= SPV_OPERAND_TYPE_SCOPE_ID;
    if (isId && parsed->words[operand.offset] >= maxIdCount) return SPV_ERROR_INVALID_ID;
    if (operand.offset <= (parsed->type_id != 0 ? 1 : 0) + (parsed->result_id != 0 ? 1 : 0)) continue;
    for (const uint32_t word : std::span(parsed->words + operand.offset, operand.num_words))
      instruction.operands.push_back({word, isId});
  }
  return SPV_SUCCESS;
}

struct ParseError {
  spv_result_t code;
  std::string message;

  /// Returns true if a newer grammar may cause this error. A newer grammar adds opcodes, enumerants and operands, but
  /// never removes an operand or permits an invalid ID.
  bool mayBeNewerGrammar() const { return code != SPV_ERROR_INVALID_ID && !message.starts_with("End of input"); }
};

class ModuleParser {
public:
  explicit ModuleParser(const Header& header) : header_(header) {
    context_.SetMessageConsumer(
        [this](spv_message_level_t, const char*, const spv_position_t&, const char* message) { message_ = message; });
  }

  std::expected<std::vector<Instruction>, ParseError> parseInstructionsStrictly(std::span<const uint32_t> words) {
    message_.clear();
    std::vector<Instruction> instructions;
    const spv_result_t code = spvBinaryParse(context_.CContext(), &instructions, words.data(), words.size(), nullptr,
                                             addParsedInstruction, nullptr);
    if (code == SPV_SUCCESS) return instructions;
    if (message_.empty()) message_ = fmt::format("an ID exceeds the limit of {}", maxIdCount);
    return std::unexpected(ParseError{code, message_});
  }

  /// Parses each instruction of `encoded` separately, so that an instruction that SPIRV-Tools does not recognize
  /// affects no other instruction.
  std::expected<std::vector<Instruction>, ParseError>
  parseInstructionsSeparately(const std::vector<std::span<const uint32_t>>& encoded) {
    instructions_.resize(encoded.size());
    std::vector<bool> isParsed(encoded.size());
    // Parse the known instructions first, since an opaque instruction's result is inferred as an ID that is still
    // undefined.
    for (size_t index = 0; index < encoded.size(); ++index)
      if (auto instruction = parseSingleInstruction(encoded[index]))
        storeInstruction(index, std::move(*instruction)), isParsed[index] = true;
    for (size_t index = 0; index < encoded.size(); ++index) {
      if (static_cast<spv::Op>(encoded[index][0] & spv::OpCodeMask) == spv::OpFunction) {
        functionIndex_ = index;
        firstFunctionIndex_ = std::min(firstFunctionIndex_, index);
      }
      if (isParsed[index]) continue;
      auto instruction = parseSingleInstruction(encoded[index]);
      if (!instruction && !instruction.error().mayBeNewerGrammar()) return std::unexpected(instruction.error());
      storeInstruction(index, instruction ? std::move(*instruction) : inferInstruction(encoded[index], index));
    }
    return std::move(instructions_);
  }

private:
  void storeInstruction(size_t index, Instruction instruction) {
    if (instruction.result != 0) definitionIndices_.emplace(instruction.result, index);
    instructions_[index] = std::move(instruction);
  }

  const Instruction* findDefinition(Id id) const {
    const auto found = definitionIndices_.find(id);
    return found != definitionIndices_.end() ? &instructions_[found->second] : nullptr;
  }

  /// Returns the definitions that SPIRV-Tools needs to decode the literals of the instruction `words`.
  std::vector<Instruction> getParseContext(std::span<const uint32_t> words) const {
    const auto op = static_cast<spv::Op>(words[0] & spv::OpCodeMask);
    const size_t wordIndex = op == spv::OpExtInst ? 3 : 1;
    const bool needsContext =
        Instruction{op}.hasOpcode(spv::OpExtInst, spv::OpConstant, spv::OpSpecConstant, spv::OpSwitch);
    const Instruction* definition =
        needsContext && wordIndex < words.size() ? findDefinition(words[wordIndex]) : nullptr;
    if (definition == nullptr) return {};
    if (op != spv::OpSwitch) return {*definition};
    const Instruction* type = findDefinition(definition->type);
    if (type == nullptr) return {};
    return {*type, {spv::OpUndef, definition->type, definition->result}};
  }

  std::expected<Instruction, ParseError> parseSingleInstruction(std::span<const uint32_t> words) {
    std::vector<uint32_t> module = encodeModule(header_, getParseContext(words));
    module.insert(module.end(), words.begin(), words.end());
    return parseInstructionsStrictly(module).transform([](const auto& instructions) { return instructions.back(); });
  }

  /// Returns true if `word` is the ID of a value or type that is in scope for the instruction at `index`.
  bool isVisibleId(uint32_t word, size_t index) const {
    const Instruction* definition = findDefinition(word);
    if (definition == nullptr || definition->hasOpcode(spv::OpExtInstImport, spv::OpString, spv::OpLabel)) return false;
    const size_t definitionIndex = definitionIndices_.at(word);
    if (definition->opcode == spv::OpFunction || definitionIndex < firstFunctionIndex_) return true;
    return definitionIndex > functionIndex_ && definitionIndex < index;
  }

  /// Returns an opaque instruction for `words`, the instruction at `index`, with its type, result and ID operands
  /// inferred.
  Instruction inferInstruction(std::span<const uint32_t> words, size_t index) const {
    Instruction instruction{.opcode = static_cast<spv::Op>(words[0] & spv::OpCodeMask), .isOpaque = true};
    const OperandLayout* layout = findOperandLayout(instruction.opcode);
    words = words.subspan(1);
    const auto isNewId = [&](size_t wordIndex) {
      return wordIndex < words.size() && words[wordIndex] != 0 &&
             words[wordIndex] < std::min(header_.bound, maxIdCount) && findDefinition(words[wordIndex]) == nullptr;
    };
    // The first operand of an annotation is its target, which may be defined later, and so is not a result.
    if (layout != nullptr ? layout->hasResult : !instruction.isAnnotation()) {
      const Instruction* type = words.empty() ? nullptr : findDefinition(words[0]);
      if (type != nullptr && type->type == 0 && type->opcode != spv::OpLabel && isNewId(1))
        instruction.type = words[0], instruction.result = words[1], words = words.subspan(2);
      else if (isNewId(0))
        instruction.result = words[0], words = words.subspan(1);
    }
    size_t leadingIdCount =
        instruction.isAnnotation() || instruction.hasOpcode(spv::OpExtInst, spv::OpSelectionMerge) ? 1 : 0;
    if (instruction.opcode == spv::OpLoopMerge) leadingIdCount = 2;
    for (const uint32_t word : words) {
      const size_t operandIndex = instruction.operands.size();
      const bool isInstructionNumber = instruction.opcode == spv::OpExtInst && operandIndex == 1;
      const bool isId = layout != nullptr
                            ? layout->idOperandIndex == operandIndex
                            : operandIndex < leadingIdCount || (!isInstructionNumber && isVisibleId(word, index));
      instruction.operands.push_back({word, isId && word != 0 && word < maxIdCount});
    }
    return instruction;
  }

  Header header_;
  spvtools::Context context_{ToolsWrapper::environment};
  std::string message_;
  std::vector<Instruction> instructions_;
  std::unordered_map<Id, size_t> definitionIndices_;
  /// The instruction indices at which the first function and the current function start.
  size_t firstFunctionIndex_ = SIZE_MAX, functionIndex_ = 0;
};

} // namespace

std::expected<ParsedModule, std::string> parseModule(std::span<const uint32_t> words) {
  if (words.size() < headerWordCount)
    return std::unexpected(
        fmt::format("the header is truncated: it has {} of {} words.", words.size(), headerWordCount));
  const Header header{words[1], words[2], words[3]};
  ModuleParser parser(header);
  auto instructions = parser.parseInstructionsStrictly(words);
  if (!instructions && instructions.error().mayBeNewerGrammar()) {
    std::vector<std::span<const uint32_t>> encoded;
    for (auto remainingWords = words.subspan(headerWordCount); !remainingWords.empty();
         remainingWords = remainingWords.subspan(encoded.back().size())) {
      const size_t wordCount = remainingWords[0] >> spv::WordCountShift;
      if (wordCount == 0 || wordCount > remainingWords.size())
        return std::unexpected(fmt::format("the instruction at word {} has the invalid word count {}.",
                                           words.size() - remainingWords.size(), wordCount));
      encoded.push_back(remainingWords.first(wordCount));
    }
    instructions = parser.parseInstructionsSeparately(encoded);
  }
  if (!instructions) return std::unexpected(instructions.error().message);
  return ParsedModule{header, std::move(*instructions)};
}

std::vector<uint32_t> encodeModule(const Header& header, const std::vector<Instruction>& instructions) {
  std::vector<uint32_t> words{spv::MagicNumber, header.version, header.generator, header.bound, 0};
  for (const Instruction& instruction : instructions) {
    const size_t start = words.size();
    words.push_back(instruction.opcode);
    for (const Id typeOrResult : {instruction.type, instruction.result})
      if (typeOrResult != 0) words.push_back(typeOrResult);
    for (const Operand& operand : instruction.operands) words.push_back(operand.word);
    words[start] |= static_cast<uint32_t>(words.size() - start) << spv::WordCountShift;
  }
  return words;
}

bool hasInferredOperands(const Instruction& instruction) {
  return instruction.isOpaque && findOperandLayout(instruction.opcode) == nullptr;
}

std::vector<Instruction> replaceOpaqueByPlaceholders(const std::vector<Instruction>& instructions) {
  std::vector<Instruction> parsable;
  for (size_t index = 0; index < instructions.size(); ++index) {
    const Instruction& instruction = instructions[index];
    if (!instruction.isOpaque) {
      parsable.push_back(instruction);
      continue;
    }
    parsable.push_back(
        Instruction{spv::OpModuleProcessed}.copyWithString(0, fmt::format("{}{}", opaquePlaceholderPrefix, index)));
    if (instruction.type != 0) parsable.push_back({spv::OpUndef, instruction.type, instruction.result});
  }
  return parsable;
}

} // namespace clreduce::spirv
