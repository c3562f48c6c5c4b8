#include "passes/spirv/formats.h"

#include "common/error.h"
#include "oracle/job.h"
#include "oracle/reserved_words.h"
#include "passes/spirv/ir/parser.h"
#include "passes/spirv/ir/tools.h"

#include <boost/regex.hpp>

#include <bit>
#include <set>

namespace clreduce::spirv {
namespace {

bool isSpirvBinary(std::string_view bytes) { return isSpirv(bytes) || bytes.starts_with("\x07\x23\x02\x03"); }

[[noreturn]] void throwMalformedModule(const std::string& name, const std::string& reason) {
  throw Error(
      ExitCode::UsageError,
      "{} cannot be read as SPIR-V: {}\nCheck that the file is not truncated, and that {} supports its extensions",
      name, reason, getValidatorName());
}

void checkVersion(uint32_t version, const std::string& name) {
  if (version >= 0x10000 && version <= ToolsWrapper::maxVersion && (version & 0xFF) == 0) return;
  throw Error(
      ExitCode::UsageError,
      "{} has the SPIR-V version {}.{} (0x{:08x}), but {} supports only 1.0 to 1.{}. Translate the kernel to one of "
      "those versions",
      name, version >> 16 & 0xFF, version >> 8 & 0xFF, version, getValidatorName(),
      ToolsWrapper::maxVersion >> 8 & 0xFF);
}

/// Assembles `file` and returns its words. The version is read from a comment, since no instruction specifies it.
std::vector<uint32_t> assembleModule(std::string_view file, const std::string& name) {
  static const boost::regex version(R"(^; Version: (\d{1,2})\.(\d{1,2}))");
  const std::string text(stripByteOrderMark(file));
  boost::smatch match;
  const auto versionWord = static_cast<uint32_t>(
      boost::regex_search(text, match, version) ? std::stoul(match[1]) << 16 | std::stoul(match[2]) << 8 : 0x10000);
  checkVersion(versionWord, name);
  ToolsWrapper tools;
  std::vector<uint32_t> words;
  if (!tools.Assemble(text, &words, SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS))
    throwMalformedModule(name, fmt::format("line {}: {}", tools.errorPosition.line + 1, tools.firstError));
  words[1] = versionWord;
  return words;
}

/// Returns `instruction` as the raw words that spirv-as accepts.
std::string formatOpaqueInstruction(const Instruction& instruction) {
  std::vector<std::string> words;
  for (const Id typeOrResult : {instruction.type, instruction.result})
    if (typeOrResult != 0) words.push_back(fmt::format("%{}", typeOrResult));
  for (const Operand& operand : instruction.operands)
    words.push_back(fmt::format("{}{}", operand.isId ? '%' : '!', operand.word));
  return fmt::format("!0x{:04x}{:04x} {}", words.size() + 1, static_cast<unsigned>(instruction.opcode),
                     joinStrings(words));
}

/// Throws if `module` is a shader or is truncated. The parser accepts a file that ends between two instructions.
void requireCompleteOpenClModule(const ParsedModule& module, const std::string& name) {
  std::set<Id> undefinedEntryPoints;
  bool isInFunction = false;
  bool hasMemoryModel = false;
  for (const Instruction& instruction : module.instructions) {
    if (instruction.opcode == spv::OpMemoryModel && instruction[1] != spv::MemoryModelOpenCL)
      throw Error(ExitCode::UsageError,
                  "{} is a shader, but clreduce reduces only modules for OpenCL. Use spirv-reduce", name);
    hasMemoryModel = hasMemoryModel || instruction.opcode == spv::OpMemoryModel;
    if (instruction.opcode == spv::OpEntryPoint) undefinedEntryPoints.insert(instruction[1]);
    if (instruction.hasOpcode(spv::OpFunction, spv::OpFunctionEnd))
      isInFunction = instruction.opcode == spv::OpFunction, undefinedEntryPoints.erase(instruction.result);
  }
  if (isInFunction || !undefinedEntryPoints.empty() || !hasMemoryModel)
    throwMalformedModule(name, "the module is truncated.");
}

void applySpecializationConstants(std::vector<Instruction>& instructions,
                                  const std::map<uint32_t, std::string>& constants) {
  std::map<Id, std::string> values;
  for (Instruction& instruction : instructions) {
    if (instruction.opcode == spv::OpDecorate && instruction[1] == spv::DecorationSpecId &&
        constants.contains(instruction[2]))
      values[instruction[0]] = constants.at(instruction[2]);
    if (!values.contains(instruction.result)) continue;
    std::string bytes = values[instruction.result];
    if (instruction.hasOpcode(spv::OpSpecConstantTrue, spv::OpSpecConstantFalse))
      instruction.opcode =
          bytes.find_first_not_of('\0') != std::string::npos ? spv::OpSpecConstantTrue : spv::OpSpecConstantFalse;
    bytes.resize(instruction.operands.size() * sizeof(uint32_t));
    for (size_t wordIndex = 0; wordIndex < instruction.operands.size(); ++wordIndex)
      instruction.operands[wordIndex].word = decodeNumber<uint32_t>(bytes, wordIndex * sizeof(uint32_t));
  }
}

} // namespace

bool isModuleFile(std::string_view bytes) {
  static const boost::regex assembly(R"(\A(?:\s++|;[^\n]*+)*+OpCapability\s)");
  constexpr size_t maxPreambleBytes = 1 << 14;
  return isSpirvBinary(bytes) ||
         boost::regex_search(std::string(stripByteOrderMark(bytes).substr(0, maxPreambleBytes)), assembly);
}

std::string importModule(std::string_view file, const std::string& name,
                         const std::map<uint32_t, std::string>& constants) {
  if (isSpirvBinary(file) && file.size() % sizeof(uint32_t) != 0)
    throwMalformedModule(name, fmt::format("the file size is not a multiple of 4 bytes: it is {} bytes.", file.size()));
  std::vector<uint32_t> words = isSpirvBinary(file) ? convertBytesToWords(file) : assembleModule(file, name);
  if (words.front() != spv::MagicNumber) std::ranges::transform(words, words.begin(), std::byteswap<uint32_t>);
  if (words.size() > 1) checkVersion(words[1], name);
  auto parsed = parseModule(words);
  if (!parsed) throwMalformedModule(name, parsed.error());
  ParsedModule& module = *parsed;
  requireCompleteOpenClModule(module, name);
  applySpecializationConstants(module.instructions, constants);
  std::string source = formatHeaderLine(module.header);
  for (const Instruction& instruction : module.instructions) appendInstructionLine(source, instruction);
  return source;
}

std::string createHealthCheckModule(const TestCase& testCase) {
  const std::string source = testCase.getMainSource();
  const auto is32BitMemoryModel = [](const Instruction& instruction) {
    return instruction.opcode == spv::OpMemoryModel && instruction[0] == spv::AddressingModelPhysical32;
  };
  return importModule(fmt::format(R"(; Version: 1.{}
      OpCapability Addresses OpCapability Kernel OpMemoryModel Physical{} OpenCL OpEntryPoint Kernel %1 "harmless"
      %2 = OpTypeVoid %3 = OpTypeFunction %2
      %1 = OpFunction %2 None %3 %4 = OpLabel OpReturn OpFunctionEnd)",
                                  parseHeaderLine(source).version >> 8 & 0xFF,
                                  std::ranges::any_of(parseInstructionLines(source), is32BitMemoryModel) ? 32 : 64),
                      "the health-check module");
}

std::string exportBinary(std::string_view source) {
  const std::vector<uint32_t> words = encodeModule(parseHeaderLine(source), parseInstructionLines(source));
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

std::string disassembleModule(std::string_view source) {
  ToolsWrapper tools;
  std::string text;
  const std::vector<Instruction> instructions = parseInstructionLines(source);
  if (!tools.Disassemble(encodeModule(parseHeaderLine(source), replaceOpaqueByPlaceholders(instructions)), &text,
                         SPV_BINARY_TO_TEXT_OPTION_INDENT))
    return "; " + tools.firstError + "\n";
  if (std::ranges::none_of(instructions, &Instruction::isOpaque)) return text;
  static const boost::regex placeholder(
      fmt::format(R"re(OpModuleProcessed "{}(\d{{1,9}})"(\n *%\d+ = OpUndef %\d+)?)re", opaquePlaceholderPrefix));
  return boost::regex_replace(text, placeholder, [&](const boost::smatch& match) {
    const size_t index = std::stoul(match[1]);
    if (index >= instructions.size() || !instructions[index].isOpaque) return match.str();
    // If the opaque instruction has no type, a following OpUndef is part of the module and not of the placeholder.
    return formatOpaqueInstruction(instructions[index]) + (instructions[index].type == 0 ? match.str(2) : "");
  });
}

std::vector<std::string> collectUserStrings(std::string_view source) {
  std::vector<std::string> strings;
  for (const Instruction& instruction : parseInstructionLines(source))
    if (const auto operand = instruction.findUserStringOperand();
        operand && !isBuiltInName(instruction.getString(*operand)))
      strings.push_back(instruction.getString(*operand));
  return strings;
}

bool isBuiltInName(std::string_view name) {
  static const boost::regex builtInPattern(R"((?:_Z\d+)?(?:__spirv_|llvm\.|opencl\.)[\w.]*|_Z(\d{1,2})(\w+))");
  boost::match_results<std::string_view::const_iterator> match;
  if (!boost::regex_match(name.begin(), name.end(), match, builtInPattern)) return isOpenClReservedWord(name);
  return !match[1].matched || isOpenClReservedWord(match.str(2).substr(0, std::stoul(match[1])));
}

std::string getValidatorName() { return fmt::format("SPIRV-Tools {}", spvSoftwareVersionString()); }

} // namespace clreduce::spirv
