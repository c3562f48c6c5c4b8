// libFuzzer targets for clreduce's parsers. The `sanitize` preset links them, and the environment variable PARSER
// selects the target.

#include "common/build_options.h"
#include "common/channel.h"
#include "common/error.h"
#include "common/shell_words.h"
#include "common/sim.h"
#include "oracle/captured_program.h"
#include "oracle/command_line.h"
#include "oracle/protocol.h"
#include "oracle/remote_protocol.h"
#include "oracle/server/events.h"
#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"
#include "passes/frontend/language.h"
#include "passes/spirv/formats.h"
#include "reducer/interestingness/comparison.h"
#include "reducer/store/journal.h"
#include "reducer/store/reduction_result.h"

#include <nlohmann/json.hpp>

namespace clreduce {

namespace {

void abortUnless(bool condition) {
  if (!condition) std::abort();
}

void fuzzSim(const std::string& text) {
  const SimFile file = SimFile::parse(text);
  for (const std::string& argumentText : file.arguments) {
    const Argument argument = parseArgument(argumentText);
    if (argument.size < 4096) abortUnless(parseArgument(formatSimArgument(argument)).bytes == argument.bytes);
  }
  validateGeometry(file.geometry);
}

void fuzzOptions(const std::string& text) {
  abortUnless(unquoteWord(quoteOption(text)) == text);
  abortUnless(splitOptions(quoteOption(text)).size() <= 1);
  buildShellCommand(makePathsAbsolute(text, "/nowhere"));
  for (const std::string& option : splitOptions(text))
    if (option.starts_with("-D")) convertOptionToDefine(option);
}

void fuzzState(const std::string& text) {
  Journal::parseLines(text);
  ReductionResult().restoreStatistics(nlohmann::json::parse(text, nullptr, false));
}

void fuzzProtocol(const std::string& bytes) {
  JobEvents::parse(bytes);
  decode<WorkerReply>(bytes);
  decode<Job>(bytes);
}

/// Feeds `bytes` to the stream reader in chunks, and decodes each message as every type that a remote oracle sends.
void fuzzStream(const std::string& bytes) {
  constexpr size_t chunkSize = 97;
  const std::string stream = (bytes.starts_with('W') ? "" : getHandshakeLine()) + bytes;
  StreamReader reader;
  for (size_t start = 0; start < stream.size(); start += chunkSize) {
    reader.appendBytes(std::string_view(stream).substr(start, chunkSize));
    while (const auto response = reader.readResponse()) {
      decode<Machine>(response->message);
      decode<WorkerHello>(response->message);
      for (const Stage stage : {Stage::Build, Stage::Run})
        if (const auto reply = decodeAndValidateReply(response->message, createHealthCheckJob(stage));
            reply && *reply) {
          abortUnless(!getKindName((*reply)->kind).empty() && !getStageName((*reply)->stage).empty());
          for (const SourceFile& file : (*reply)->files) abortUnless(!file.name.contains('/') && file.name != "..");
        }
    }
  }
}

void fuzzModule(const std::string& bytes) {
  const std::string source = spirv::importModule(bytes, "");
  spirv::collectUserStrings(source);
  abortUnless(!TestCase(source, {}).getLanguage().isSourceCode);
}

void fuzzLogs(const std::string& text) {
  ExecutionResult result;
  result.output = text;
  result.stack = parsePrintedStackTrace(text);
  for (const OutcomeKind kind : {OutcomeKind::Segv, OutcomeKind::Error, OutcomeKind::Hang}) {
    result.kind = kind;
    const std::string signature = computeSignature(result, text);
    abortUnless(areSignaturesEquivalent(signature, signature));
  }
  abortUnless(ResultComparator({}, {{}, text}, {}).compare({{}, text}).isMatch());
}

const std::map<std::string, void (*)(const std::string&)> fuzzTargets{
    {"sim", fuzzSim},
    {"options", fuzzOptions},
    {"capture", [](const std::string& text) { CapturedProgram::parse(text); }},
    {"state", fuzzState},
    {"protocol", fuzzProtocol},
    {"logs", fuzzLogs},
    {"stream", fuzzStream},
    {"module", fuzzModule}};

} // namespace

} // namespace clreduce

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer requires this name
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto parser = clreduce::fuzzTargets.at(std::getenv("PARSER"));
  try {
    parser({data, size});
  } catch (const clreduce::Error&) { // NOLINT(bugprone-empty-catch): rejecting malformed input is correct
  }
  return 0;
}
