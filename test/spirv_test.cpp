// Unit tests of the SPIR-V passes, and of the conversion between binary modules and test cases.
#include "passes/frontend/frontend_client.h"
#include "passes/spirv/formats.h"
#include "reducer/input/input.h"
#include "test/support/support.h"

namespace clreduce::test {

TEST_CASE("each SPIR-V pass makes its expected change and produces a valid module") {
  struct ExpectedChange {
    std::string absentText, presentText;
  };
  const std::map<std::string_view, ExpectedChange> expectedChanges{
      {"spirv-strip", {"OpName", "OpDecorate"}},
      {"spirv-variables", {"OpLoad", "%26 = OpIEqual %3 %22 %4"}},
      {"spirv-functions", {"OpFunctionCall", "%27 = OpLabel OpBranch %28"}},
      {"spirv-blocks", {"%27", "%41 = OpPhi %2 %5 %23 %42"}},
      {"spirv-instructions", {"OpStore %42", "OpBranchConditional"}},
      {"spirv-globals", {"OpIEqual", "%25 = OpLoad %2 %24 Aligned 4 OpBranch %28"}},
      {"spirv-parameters", {"%31", "%40 = OpFunctionCall %2 %30 OpBranch"}},
      {"spirv-decorations", {"OpDecorate", "OpName"}},
      {"spirv-debug", {"OpName", "OpDecorate"}},
      {"spirv-branches", {"OpBranchConditional", "%41 = OpPhi %2 %25 %27 %42"}},
      {"spirv-kernels", {"%20", "OpEntryPoint Kernel %30"}},
      {"spirv-returns", {"OpReturnValue", "%40 = OpFunctionCall %1 %30 %25"}},
      {"spirv-calls", {"%30", "%27 = OpLabel %33 = OpIMul %2 %25 %25"}},
      {"spirv-values", {"OpIMul", "OpReturnValue %31"}},
      {"spirv-capabilities", {"Int64", "OpCapability Kernel"}},
      {"spirv-hints", {"DontInline", "%30 = OpFunction %2 None"}},
      {"spirv-members", {"OpTypeStruct %7", "OpInBoundsAccessChain %10 %21 %4"}},
      {"spirv-numbers", {"OpConstant %2 64", "%6 = OpConstant %2 32"}},
      {"spirv-names", {"main", "OpEntryPoint Kernel %20 \"a\""}}};
  FrontendClient frontendClient{getTestFrontendPool()};
  const TestCase module = readTestCaseFile(SOURCE_DIR "/test/fixtures/module.spvasm", {});
  const ValidationResult input = frontendClient.validate(module);
  REQUIRE(input.firstError.empty());
  for (const Pass& pass : getAllPasses()) {
    if (!pass.isSpirvPass() || pass.name == "spirv-parts") continue;
    const ExpectedChange& expected = expectedChanges.at(pass.name);
    const auto makesExpectedChange = [&](const Edit& edit) {
      const TestCase result = frontendClient.applyPatch(module, Patch(edit));
      const std::string text = joinStrings(splitString(spirv::disassembleModule(result.getMainSource()), " \n"));
      return !text.contains(expected.absentText) && text.contains(expected.presentText) &&
             frontendClient.validate(result).isErrorFree();
    };
    INFO(pass.name);
    CHECK(std::ranges::any_of(frontendClient.runPass(module, input, findPassIndex(pass.name)).value(),
                              makesExpectedChange));
  }
}

TEST_CASE("the spirv-parts pass partitions a large module into small valid candidates") {
  std::string calls;
  std::string text = R"(OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL
      OpEntryPoint Kernel %k "k" %void = OpTypeVoid %type = OpTypeFunction %void )";
  for (int index = 1; index <= 1000; ++index) {
    text +=
        fmt::format("%{0} = OpFunction %void None %type %l{0} = OpLabel OpNop OpNop OpReturn OpFunctionEnd\n", index);
    calls += fmt::format("%c{0} = OpFunctionCall %void %{0}\n", index);
  }
  text += "%k = OpFunction %void None %type %l = OpLabel " + calls + "OpReturn OpFunctionEnd";
  const TestCase module(spirv::importModule(text, ""), {});
  FrontendClient frontendClient{getTestFrontendPool()};
  std::string retainedAssembly;
  for (const Edit& edit : frontendClient.runPassWithoutAst(module, "spirv-parts").value()) {
    const TestCase part = frontendClient.applyPatch(module, Patch(edit));
    CHECK(part.getTokenCount() < module.getTokenCount() / 4);
    CHECK(frontendClient.validate(part).isErrorFree());
    retainedAssembly += spirv::disassembleModule(part.getMainSource());
  }
  for (const char* name : {"%1 = OpFunction ", "%777 = OpFunction ", "%1000 = OpFunction "})
    CHECK(retainedAssembly.contains(name));
}

TEST_CASE("a SPIR-V module round-trips exactly from either byte order") {
  const TemporaryWorkingDirectory workspace;
  REQUIRE(workspace
              .runShell("VERSION=1.2 " SOURCE_DIR "/scripts/make-module " +
                        (examplesDirectory / "heat_grid.cl").string() + " k.spv -g")
              .exitStatus == 0);
  std::string bytes = readFile("k.spv");
  CHECK((spirv::exportBinary(spirv::importModule(bytes, "")) == bytes));
  for (auto word = bytes.begin(); word != bytes.end(); word += 4) std::reverse(word, word + 4);
  CHECK((spirv::exportBinary(spirv::importModule(bytes, "")) == readFile("k.spv")));
}

} // namespace clreduce::test
