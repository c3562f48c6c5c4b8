// The Language for OpenCL C and C++ for OpenCL.
#include "passes/frontend/frontend_client.h"
#include "passes/frontend/included_headers.h"
#include "passes/frontend/launch_settings.h"
#include "passes/frontend/source_analyzer.h"

#include <fmt/format.h>

namespace clreduce {
namespace {

bool containsKernelKeyword(const TestCase& testCase) {
  for (uint32_t token = 0; token < testCase.getTokenCount(); ++token)
    if (testCase.getSpelling(token) == "kernel" || testCase.getSpelling(token) == "__kernel") return true;
  return false;
}

/// Returns true if `testCase` is one source without headers, settings, `-D` options or directives.
bool isSinglePreprocessedSource(const TestCase& testCase) {
  constexpr size_t fileStartTokenCount = 1;
  return testCase.getTokenCount() == testCase.countCodeTokens() + testCase.getOptions().size() + fileStartTokenCount &&
         std::ranges::none_of(testCase.getTokens(), &Token::inDirective);
}

class OpenClCLanguage final : public Language {
public:
  OpenClCLanguage()
      : Language({.name = "OpenCL C",
                  .fileExtension = ".cl",
                  .codeBlockTag = "c",
                  .programNoun = "kernel",
                  .sizeUnit = "tokens",
                  .validatorName = "Clang",
                  .preprocessPassName = "flatten",
                  .isSourceCode = true}) {}

  std::string describeValidator() const override { return fmt::format("Clang {}", FrontendClient::getClangVersion()); }
  bool isSupportedBy(const DeviceInfo& /*device*/) const override { return true; }
  bool supportsPass(const Pass& pass) const override { return !pass.isSpirvPass(); }

  std::string exportSource(const TestCase& testCase) const override { return testCase.getMainSource(); }
  std::string getReadableSource(const TestCase& testCase) const override { return testCase.getMainSource(); }
  std::vector<SourceFile> createMainFiles(const TestCase& testCase, const std::string& stem) const override {
    return {{stem + fileExtension, testCase.getMainSource()}};
  }
  TestCase createHealthCheck(const TestCase& /*input*/) const override { return {createHealthCheckJob().source, {}}; }

  TestCase applyPatch(FrontendClient& /*client*/, const TestCase& testCase, const Patch& patch) const override {
    return testCase.applyPatch(patch);
  }

  void completeJob(FrontendClient& client, const TestCase& testCase, Job& job) const override {
    for (SourceFile& linked : testCase.getLinkedSources()) job.linkedSources.push_back(std::move(linked.text));
    std::erase_if(job.headers, [](const SourceFile& header) { return header.name.starts_with('/'); });
    const bool hasEmbeddedHeaders = !job.headers.empty();
    addIncludedHeaders(client, testCase, job);
    if (hasEmbeddedHeaders) job.options.insert(job.options.begin(), "-I.");
    if (job.lastStage != Stage::Run || testCase.getSettings("launch").empty()) return;
    // If Clang fails, the kernel's signature is unknown, and the job has no launch.
    const std::vector<Kernel> kernels = client.sendRequest(testCase, KernelsRequest{}).value_or(std::vector<Kernel>{});
    if (auto launch = buildLaunch(testCase, kernels)) job.launch = std::make_shared<Launch>(std::move(*launch));
  }

  void completeValidation(const TestCase& testCase, ValidationResult& validation) const override {
    const bool mayHaveMissedKernel = !validation.isErrorFree() && !validation.hasKernel;
    if (mayHaveMissedKernel) validation.hasKernel = containsKernelKeyword(testCase);
    validation.canBeCombined =
        validation.isErrorFree() && !validation.globalNames.empty() && isSinglePreprocessedSource(testCase);
  }

  std::unique_ptr<Analyzer> createAnalyzer(TestCase testCase, const FrontendSettings& settings) const override {
    return createSourceAnalyzer(std::move(testCase), settings);
  }
};

} // namespace

const Language& getOpenClCLanguage() {
  static const OpenClCLanguage language;
  return language;
}

} // namespace clreduce
