#include "passes/frontend/frontend_client.h"

#include "common/clock.h"

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>

namespace clreduce {

FrontendClient::FrontendClient(FrontendPool& pool) : pool_(pool) {
  static uint64_t nextClientId = 0;
  clientId = nextClientId++;
}

int FrontendClient::getClangVersion() { return LLVM_VERSION_MAJOR; }

FrontendResult<std::string> FrontendClient::exchangeMessages(const TestCase& testCase, FrontendRequest request,
                                                             bool expectsFailure) {
  // Each timeout is at least ten times the CPU time of a normal parse. Higher timeouts waste time on inputs that hang
  // Clang.
  constexpr double defaultTimeoutSeconds = 10;
  constexpr double expectedFailureTimeoutSeconds = 0.2;
  constexpr double timeoutSecondsPerByte = 10 / 1e6;
  const double cpuTimeoutSeconds = (expectsFailure ? expectedFailureTimeoutSeconds : defaultTimeoutSeconds) +
                                   timeoutSecondsPerByte * static_cast<double>(testCase.getText().size());
  const double startTime = getMonotonicSeconds();
  auto response = pool_.sendRequest(testCase, *this, std::move(request), cpuTimeoutSeconds);
  busySeconds_ += getMonotonicSeconds() - startTime;
  if (!response) ++failureCount_;
  return response;
}

ValidationResult FrontendClient::validate(const TestCase& testCase, bool expectsFailure) {
  // A default result has `isParsed` false.
  ValidationResult validation = sendRequest(testCase, ValidateRequest{}, expectsFailure).value_or(ValidationResult{});
  testCase.getLanguage().completeValidation(testCase, validation);
  return validation;
}

FrontendResult<std::vector<Edit>> FrontendClient::runPass(const TestCase& testCase, const ValidationResult& validation,
                                                          uint16_t passIndex, bool selectsGrowingEdits) {
  if (!testCase.getLanguage().supportsPass(getAllPasses()[passIndex])) return {};
  const RunPassRequest request{
      .passIndex = passIndex, .hasAst = validation.isParsed, .selectsGrowingEdits = selectsGrowingEdits};
  return sendRequest(testCase, request, !validation.isParsed);
}

FrontendResult<std::vector<Edit>> FrontendClient::runPassWithoutAst(const TestCase& testCase,
                                                                    std::string_view passName) {
  const uint16_t passIndex = findPassIndex(passName);
  if (!testCase.getLanguage().supportsPass(getAllPasses()[passIndex])) return {};
  return sendRequest(testCase, RunPassRequest{.passIndex = passIndex, .hasAst = false});
}

TestCase FrontendClient::applyPatch(const TestCase& testCase, const Patch& patch) {
  return testCase.getLanguage().applyPatch(*this, testCase, patch);
}

TestCase
FrontendClient::combineTestCases(const std::vector<std::pair<const TestCase*, const ValidationResult*>>& testCases) {
  // Macros append a distinct suffix to the global names of each test case.
  std::string source;
  for (size_t index = 0; const auto& [testCase, validation] : testCases) {
    for (const std::string& name : validation->globalNames)
      source += fmt::format("#define {0} {0}_clreduce{1}\n", name, index);
    source += testCase->getMainSource() + "\n";
    for (const std::string& name : validation->globalNames) source += fmt::format("#undef {}\n", name);
    ++index;
  }
  return {source, testCases.front().first->getOptions()};
}

Job FrontendClient::createJob(const TestCase& testCase, Stage lastStage) {
  Job job{.source = testCase.getLanguage().exportSource(testCase),
          .headers = testCase.getHeaders(),
          .options = testCase.getOptions(),
          .lastStage = lastStage,
          .linkOptions = testCase.getLinkOptions()};
  testCase.getLanguage().completeJob(*this, testCase, job);
  return job;
}

FrontendResult<InstrumentedSources> FrontendClient::instrumentTestCase(const TestCase& testCase) {
  return sendRequest(testCase, InstrumentRequest{});
}

TestCase FrontendClient::applySingleEditPass(const TestCase& testCase, std::string_view passName) {
  const auto edits = runPassWithoutAst(testCase, passName);
  return edits && !edits->empty() ? applyPatch(testCase, Patch(edits->front())) : testCase;
}

TestCase FrontendClient::flattenTestCase(const TestCase& testCase) {
  return applySingleEditPass(testCase, testCase.getLanguage().preprocessPassName);
}

TestCase FrontendClient::embedHeaders(const TestCase& testCase) { return applySingleEditPass(testCase, "headers"); }

TestCase FrontendClient::formatTestCase(const TestCase& testCase) {
  auto text = sendRequest(testCase, FormatRequest{});
  return text ? testCase.replaceText(std::move(*text)) : testCase;
}

} // namespace clreduce
