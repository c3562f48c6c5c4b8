#include "passes/spirv/module_analyzer.h"

#include "passes/frontend/source_analyzer.h"
#include "passes/passes.h"
#include "passes/spirv/formats.h"
#include "passes/spirv/ir/module_edit_builder.h"
#include "passes/spirv/ir/parser.h"
#include "passes/spirv/ir/repair.h"
#include "passes/spirv/ir/validation.h"

#include <fmt/format.h>

#include <algorithm>

namespace clreduce::spirv {
namespace {

/// Returns the test case's text with IDs renumbered from 1 in definition order. Returns the text unchanged if an
/// operand may be either an ID or a literal.
std::string compactIds(const Module& module) {
  if (std::ranges::any_of(module.getInstructions(), hasInferredOperands)) return module.getTestCase().getText();
  const TestCase::Part source = module.getTestCase().getParts().front();
  Header header = parseHeaderLine(module.getTestCase().getContent(source));
  header.bound = 1;
  std::vector<Id> newIds(module.getIdBound());
  const auto renumberId = [&](Id& id) {
    if (id != 0 && newIds[id] == 0) newIds[id] = header.bound++;
    id = newIds[id];
  };
  std::vector<Instruction> instructions = module.getInstructions();
  for (Instruction& instruction : instructions) renumberId(instruction.result);
  std::string lines;
  for (Instruction& instruction : instructions) {
    renumberId(instruction.type);
    for (Operand& operand : instruction.operands)
      if (operand.isId) renumberId(operand.word);
    appendInstructionLine(lines, instruction);
  }
  return module.getTestCase().getText().substr(0, source.begin) + formatHeaderLine(header) + lines;
}

/// Returns the debug, linkage or entry point name of `function`, or `%ID` if it has none.
std::string getFunctionDisplayName(const Module& module, Id function) {
  for (const auto* references : {&module.getAnnotations(function), &module.getUsers(function)})
    for (const InstructionIndex index : *references)
      if (const auto operand = module[index].findUserStringOperand()) return module[index].getString(*operand);
  return "%" + std::to_string(function);
}

/// Returns the function name and source line of each of `tokens` that is inside a function. Skips OpLabel, OpReturn and
/// OpFunctionEnd.
std::map<uint32_t, Origin> findInstructionOrigins(const Module& module, const std::vector<uint32_t>& tokens) {
  std::map<uint32_t, Origin> origins;
  for (const uint32_t tokenIndex : tokens) {
    const Token& instructionToken = module.getTestCase().getTokens()[tokenIndex];
    const InstructionIndex index =
        module.findInstructionsInByteRange(instructionToken.begin, instructionToken.end).first;
    const Span function = module.getEnclosingFunction(index);
    if (!function || module[index].hasOpcode(spv::OpLabel, spv::OpReturn, spv::OpFunctionEnd)) continue;
    Origin& origin = origins[tokenIndex] = {.function = getFunctionDisplayName(module, module[function.first].result)};
    for (const InstructionIndex precedingIndex :
         getSpanIndices({module.getEnclosingBlock(index) ? module.getEnclosingBlock(index).first : index, index})) {
      if (module[precedingIndex].opcode == spv::OpLine)
        origin.useLine = {module.getDefinition(module[precedingIndex][0]).getString(0), module[precedingIndex][1]};
      if (module[precedingIndex].opcode == spv::OpNoLine) origin.useLine = {};
    }
  }
  return origins;
}

class ModuleAnalyzer final : public Analyzer {
public:
  explicit ModuleAnalyzer(TestCase testCase) : testCase_(std::move(testCase)) {}

  const TestCase& getTestCase() const override { return testCase_; }

  using Analyzer::handleRequest;
  ValidationResult handleRequest(const ValidateRequest& /*request*/) override { return validateModule(testCase_); }
  std::string handleRequest(const FormatRequest& /*request*/) override { return compactIds(getModule()); }
  Edit handleRequest(const RepairPatchRequest& request) override {
    return repairModule(getModule(), request.replacements);
  }
  std::map<uint32_t, Origin> handleRequest(const TokenOriginsRequest& request) override {
    return findInstructionOrigins(getModule(), request.tokens);
  }

  std::vector<ConformanceWarning> handleRequest(const ConformanceWarningsRequest& /*request*/) override {
    const auto count = std::ranges::count(getModule().getInstructions(), true, &Instruction::isOpaque);
    if (count == 0) return {};
    return {
        {fmt::format("{} of its instructions are newer than {}, so they were not validated", count, getValidatorName()),
         ConformanceWarning::Kind::UnvalidatedInstructions}};
  }

  std::vector<Edit> handleRequest(const RunPassRequest& request) override {
    const Pass& pass = getAllPasses()[request.passIndex];
    // A pass that both languages support reads only the tokens of the build options.
    if (!pass.isSpirvPass()) return createSourceAnalyzer(testCase_, {})->handleRequest(request);
    if (request.selectsGrowingEdits) return {};
    ModuleEditList editList;
    std::get<Pass::SpirvFunction>(pass.run)(getModule(), editList);
    for (Edit& edit : editList.edits) edit.passIndex = request.passIndex;
    return std::move(editList.edits);
  }

private:
  const Module& getModule() { return module_ ? *module_ : module_.emplace(testCase_); }

  TestCase testCase_;
  std::optional<Module> module_;
};

} // namespace

std::unique_ptr<Analyzer> createModuleAnalyzer(TestCase testCase) {
  return std::make_unique<ModuleAnalyzer>(std::move(testCase));
}

} // namespace clreduce::spirv
