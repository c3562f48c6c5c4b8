#include "passes/frontend/frontend_server.h"

#include "common/process.h"
#include "passes/frontend/analyzer.h"
#include "passes/frontend/language.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <sys/time.h>

namespace clreduce {
namespace {

/// The analyzers of the test cases that a server has received.
class AnalyzerCache {
public:
  /// Applies the evictions of `message`, caches its text, and returns the analyzer for its test case and settings.
  Analyzer& getAnalyzer(FrontendMessage& message) {
    for (const uint64_t textHash : message.evictedTextHashes) entries_.erase(textHash);
    Entry& entry = entries_[message.textHash];
    if (message.text)
      entry = createEntry(TestCase(std::move(*message.text)), message.settings);
    else if (entry.settings != message.settings)
      entry = createEntry(entry.analyzer->getTestCase(), message.settings);
    return *entry.analyzer;
  }

private:
  struct Entry {
    FrontendSettings settings;
    std::unique_ptr<Analyzer> analyzer;
  };

  static Entry createEntry(TestCase testCase, const FrontendSettings& settings) {
    const Language& language = testCase.getLanguage();
    return {settings, language.createAnalyzer(std::move(testCase), settings)};
  }

  std::map<uint64_t, Entry> entries_;
};

template <class Request> Request::Response computeResponse(Analyzer& analyzer, const Request& request) {
  return analyzer.handleRequest(request);
}

std::string computeResponse(Analyzer& /*analyzer*/, const DisassembleBitcodeRequest& request) {
  llvm::LLVMContext context;
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (const auto module = llvm::expectedToOptional(llvm::parseBitcodeFile({request.bitcode, "kernel"}, context)))
    (*module)->print(stream, nullptr);
  return text;
}

} // namespace

void serveFrontendRequests(Channel& channel) {
  AnalyzerCache cache;
  while (auto message = channel.receive<FrontendMessage>()) {
    // The timer runs only during the request, so the cleanup of earlier requests cannot cause a timeout. The timer
    // measures CPU time, so system load cannot cause a timeout either.
    Analyzer& analyzer = cache.getAnalyzer(*message);
    startTimer(ITIMER_PROF, message->cpuTimeoutSeconds);
    const auto sendResponse = [&](const auto& request) {
      const auto response = computeResponse(analyzer, request);
      constexpr itimerval disarmed{};
      setitimer(ITIMER_PROF, &disarmed, nullptr);
      channel.send(response);
    };
    std::visit(sendResponse, message->request);
  }
}

} // namespace clreduce
