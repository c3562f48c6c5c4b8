#include "passes/spirv/ir/validation.h"

#include "passes/spirv/formats.h"
#include "passes/spirv/ir/module_edit_builder.h"
#include "passes/spirv/ir/parser.h"
#include "passes/spirv/ir/repair.h"
#include "passes/spirv/ir/tools.h"

#include <boost/algorithm/string/trim.hpp>
#include <boost/regex.hpp>
#include <fmt/format.h>

#include <unordered_map>

namespace clreduce::spirv {
namespace {

/// Returns a hash of `message` that ignores IDs, names and numbers, and so identifies the kind of error.
unsigned hashErrorKind(const std::string& message) {
  static const boost::regex variablePart(R"(\[[^]]*\]|%\w+|\d+|"[^"]*")");
  return static_cast<unsigned>(std::hash<std::string>{}(boost::regex_replace(message, variablePart, "")));
}

/// Returns the test case without the instruction at `invalidIndex` and without the instructions that probably have the
/// same error: those with the same opcode and, if `matchesLiterals` is true, the same literals.
TestCase removeSimilarInstructions(const Module& module, InstructionIndex invalidIndex, bool matchesLiterals) {
  const Instruction& invalid = module[invalidIndex];
  const auto getLiteral = [](const Operand& operand) { return operand.isId ? 0 : operand.word; };
  const bool isGlobal = !module.getEnclosingFunction(invalidIndex);
  ModuleEditBuilder builder(module);
  for (const InstructionIndex index : module.findInstructions(invalid.opcode))
    if (isGlobal == !module.getEnclosingFunction(index) &&
        (!matchesLiterals || std::ranges::equal(invalid.operands, module[index].operands, {}, getLiteral, getLiteral)))
      builder.remove(invalid.opcode == spv::OpFunction ? module.getEnclosingFunction(index) : Span::fromToken(index));
  return module.getTestCase().applyPatch(Patch(repairModule(module, builder.buildEdit().replacements)));
}

/// Returns the part of `module` that the validator can read. An opaque value in a function becomes OpUndef, so that its
/// users are still validated. Other opaque instructions are removed together with their users.
TestCase removeOpaqueInstructions(const Module& module) {
  ModuleEditBuilder builder(module);
  for (const InstructionIndex index : module.getIndices()) {
    const Instruction& instruction = module[index];
    if (!instruction.isOpaque) continue;
    if (instruction.opcode == spv::OpFunction)
      builder.replace(
          index, {spv::OpFunction, instruction.type, instruction.result, {Operand{}, makeIdOperand(instruction[1])}});
    else if (instruction.type != 0 && module.getEnclosingFunction(index))
      builder.replace(index, {spv::OpUndef, instruction.type, instruction.result});
    else
      builder.remove(index);
  }
  return module.getTestCase().applyPatch(Patch(repairModule(module, builder.buildEdit().replacements)));
}

/// Returns a hash of the opcode, index and value of each scope or memory semantics operand.
///
/// The valid values depend on the device's OpenCL version, and the validator does not check them. The hashes therefore
/// count as warnings: a candidate may have only the hashes that the input has.
std::set<unsigned> hashSynchronizationOperands(const Header& header, const std::vector<Instruction>& instructions) {
  struct State {
    std::unordered_map<Id, uint32_t> constants;
    std::set<unsigned> hashes;
  } state;
  const auto visitInstruction = [](void* data, const spv_parsed_instruction_t* instruction) {
    auto& [constants, hashes] = *static_cast<State*>(data);
    if (instruction->opcode == spv::OpConstant) constants[instruction->result_id] = instruction->words[3];
    if (instruction->opcode == spv::OpConstantNull) constants[instruction->result_id] = 0;
    for (const spv_parsed_operand_t& operand : std::span(instruction->operands, instruction->num_operands)) {
      if (operand.type != SPV_OPERAND_TYPE_SCOPE_ID && operand.type != SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID) continue;
      const auto constant = constants.find(instruction->words[operand.offset]);
      const int64_t value = constant != constants.end() ? int64_t{constant->second} : -1;
      hashes.insert(static_cast<unsigned>(
          std::hash<std::string>{}(fmt::format("{} {} {}", instruction->opcode, operand.offset, value))));
    }
    return SPV_SUCCESS;
  };
  const std::vector<uint32_t> words = encodeModule(header, replaceOpaqueByPlaceholders(instructions));
  const spvtools::Context context(ToolsWrapper::environment);
  spvBinaryParse(context.CContext(), &state, words.data(), words.size(), nullptr, visitInstruction, nullptr);
  return state.hashes;
}

} // namespace

// spirv-val stops at its first error, so the invalid instruction is removed and validation repeats to find more errors.
ValidationResult validateModule(TestCase testCase) {
  ValidationResult validation{.isParsed = true};
  std::string source = testCase.getMainSource();
  std::vector<Instruction> instructions = parseInstructionLines(source);
  for (const Instruction& instruction : instructions) {
    validation.hasKernel = validation.hasKernel || instruction.opcode == spv::OpEntryPoint;
    if (instruction.isImportDecoration() && !isBuiltInName(instruction.getString(2)))
      validation.undefinedNames.insert(instruction.getString(2));
  }
  validation.warnings = hashSynchronizationOperands(parseHeaderLine(source), instructions);
  const auto setTestCase = [&](TestCase remainder) {
    testCase = std::move(remainder);
    source = testCase.getMainSource();
    instructions = parseInstructionLines(source);
  };
  if (std::ranges::any_of(instructions, &Instruction::isOpaque)) {
    setTestCase(removeOpaqueInstructions(Module(testCase)));
    // A kernel with a parameter of an opaque type was removed, and a module without kernels is invalid without Linkage.
    if (validation.hasKernel && !std::ranges::contains(instructions, spv::OpEntryPoint, &Instruction::opcode))
      return validation;
  }
  spvtools::ValidatorOptions options;
  options.SetFriendlyNames(false); // Computing friendly names takes a quarter of the validation time.
  // The repair may restore a removed instruction, so the loop ends when a test case repeats.
  for (std::set<uint64_t> visited;;) {
    ToolsWrapper tools;
    const std::vector<uint32_t> words = encodeModule(parseHeaderLine(source), instructions);
    if (tools.Validate(words.data(), words.size(), options)) break;
    const std::string message =
        boost::trim_right_copy_if(tools.firstError.substr(0, tools.firstError.find('\n')), boost::is_any_of(". "));
    if (validation.errorCounts.empty()) validation.firstError = message;
    const bool isNewKind = validation.errorCounts.emplace(hashErrorKind(message), 1).second;
    if (tools.errorPosition.index == 0 || tools.errorPosition.index > testCase.countCodeTokens() ||
        !visited.insert(testCase.computeFingerprint()).second)
      break;
    setTestCase(removeSimilarInstructions(Module(testCase),
                                          static_cast<InstructionIndex>(tools.errorPosition.index - 1), isNewKind));
  }
  return validation;
}

} // namespace clreduce::spirv
