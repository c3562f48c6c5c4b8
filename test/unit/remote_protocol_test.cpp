// Unit tests of the protocol between clreduce and a remote oracle: framing, blob deduplication and reply validation.
#include "common/error.h"
#include "oracle/remote_protocol.h"
#include "test/support/support.h"

#include <generator>

namespace clreduce::test {

TEST_CASE("the stream reader skips a login banner, and accepts arbitrary chunk boundaries") {
  std::string stream = "Welcome\r\nno newline" + getHandshakeLine();
  const std::vector<std::string> messages{"", "one", std::string(300, '\n')};
  for (const std::string& message : messages) {
    const std::string bytes = encode(RemoteResponse{RemoteResponse::Kind::WorkerMessage, {1, 2}, message});
    stream += encodeFrameHeader(bytes.size()) + bytes;
  }
  std::mt19937 generator(GENERATE(range(0U, 20U)));
  StreamReader reader;
  std::vector<std::string> receivedMessages;
  for (std::string_view remaining = stream; !remaining.empty();) {
    const std::string_view chunk = remaining.substr(0, 1 + generator() % 40);
    remaining.remove_prefix(chunk.size());
    reader.appendBytes(chunk);
    while (const auto response = reader.readResponse()) receivedMessages.push_back(response->message);
  }
  CHECK(receivedMessages == messages);
  reader.appendBytes("Connection closed");
  CHECK_THROWS_AS(reader.readResponse(), Error);
}

TEST_CASE("a header or a buffer is transmitted only once") {
  Job job = createHealthCheckJob(Stage::Run);
  job.headers = {{"a.h", std::string(5000, 'a')}, {"same.h", std::string(5000, 'a')}, {"short.h", "b"}};
  job.launch->arguments[0].bytes = std::string(9000, 'c');
  BlobCache senderCache;
  BlobCache receiverCache;
  for (const size_t maxEncodedBytes : {15000, 1000}) {
    Job sent = job;
    const auto blobIds = senderCache.packJob(sent);
    CHECK(encode(sent).size() < maxEncodedBytes);
    receiverCache.unpackJob(sent, blobIds);
    CHECK(encode(sent) == encode(job));
  }
}

TEST_CASE("a remote result is sanitized, and is rejected if it is inconsistent with its job") {
  const auto validateResult = [](const ExecutionResult& result, Stage stage = Stage::Build) {
    return decodeAndValidateReply(encode(WorkerReply{result}), createHealthCheckJob(stage));
  };
  const ExecutionResult resultWithUnsafePaths{.kind = OutcomeKind::Segv,
                                              .signature = "a\033[2J",
                                              .files = {{"../../x", ""}, {"/etc/x", ""}, {"..", ""}, {"a.ll", ""}}};
  CHECK(validateResult(resultWithUnsafePaths).value()->files == std::vector<SourceFile>{{"a.ll", ""}});
  CHECK(validateResult(resultWithUnsafePaths).value()->signature == "a [2J");
  CHECK(!validateResult({.kind = OutcomeKind::WrongResult}));
  CHECK(!validateResult({.kind = OutcomeKind::Segv, .stage = Stage::Run}));
  CHECK(!validateResult({.kind = OutcomeKind::Pass, .stage = Stage::Run, .launchOutputs = {{"too long"}}}, Stage::Run));
  CHECK(validateResult({.kind = OutcomeKind::Pass, .stage = Stage::Run, .launchOutputs = {{"four"}}}, Stage::Run));
}

} // namespace clreduce::test
