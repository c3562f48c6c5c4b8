// The Language for SPIR-V modules.
#include "passes/frontend/frontend_client.h"
#include "passes/spirv/formats.h"
#include "passes/spirv/module_analyzer.h"

namespace clreduce {
namespace {

class SpirvLanguage final : public Language {
public:
  SpirvLanguage()
      : Language({.name = "SPIR-V",
                  .fileExtension = ".spv",
                  .codeBlockTag = "spirv",
                  .programNoun = "module",
                  .sizeUnit = "instructions",
                  .validatorName = "The validator",
                  .preprocessPassName = "spirv-strip",
                  .isSourceCode = false}) {}

  std::string describeValidator() const override { return "The validator of " + spirv::getValidatorName(); }
  bool isSupportedBy(const DeviceInfo& device) const override { return device.supportsSpirv; }
  /// Accepts the SPIR-V passes and the `options` pass, since build options are the same in both languages.
  bool supportsPass(const Pass& pass) const override { return pass.isSpirvPass() || pass.name == "options"; }

  std::string exportSource(const TestCase& testCase) const override {
    return spirv::exportBinary(testCase.getMainSource());
  }
  std::string getReadableSource(const TestCase& testCase) const override {
    return spirv::disassembleModule(testCase.getMainSource());
  }
  std::vector<SourceFile> createMainFiles(const TestCase& testCase, const std::string& stem) const override {
    return {{stem + fileExtension, exportSource(testCase)}, {stem + ".spvasm", getReadableSource(testCase)}};
  }
  TestCase createHealthCheck(const TestCase& input) const override {
    return {spirv::createHealthCheckModule(input), {}};
  }

  /// Returns `testCase` unchanged if the repair fails, since a module with dangling uses is never a valid candidate.
  TestCase applyPatch(FrontendClient& client, const TestCase& testCase, const Patch& patch) const override {
    const auto repaired = client.sendRequest(testCase, RepairPatchRequest{patch.getReplacements()});
    return repaired ? testCase.applyPatch(Patch(*repaired)) : testCase;
  }
  void completeJob(FrontendClient& /*client*/, const TestCase& /*testCase*/, Job& /*job*/) const override {}
  void completeValidation(const TestCase& /*testCase*/, ValidationResult& /*validation*/) const override {}

  std::unique_ptr<Analyzer> createAnalyzer(TestCase testCase, const FrontendSettings& /*settings*/) const override {
    return spirv::createModuleAnalyzer(std::move(testCase));
  }
};

} // namespace

const Language& getSpirvLanguage() {
  static const SpirvLanguage language;
  return language;
}

} // namespace clreduce
