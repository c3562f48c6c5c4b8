#include "oracle/remote_protocol.h"

#include "common/digest.h"
#include "common/error.h"

#include <boost/regex.hpp>

#include <algorithm>

namespace clreduce {
namespace {

constexpr std::string_view handshakePrefix = "clreduce-oracle speaks ";
/// The minimum size of a cached blob. Smaller blobs are always transmitted. A lower limit fills the cache with small
/// entries; a higher limit retransmits more bytes.
constexpr size_t minCachedBlobBytes = 256;

/// Throws an error that reports that the `--oracle` command corrupts the stream, as described by `reason`.
[[noreturn]] void throwCorruptStreamError(std::string_view reason) {
  throw Error(
      ExitCode::OracleUnavailable,
      "--oracle: the command {}. It must forward bytes unchanged, without a terminal: use ssh -T, adb shell -T or "
      "docker exec -i",
      reason);
}

void sanitizeDeviceInfo(DeviceInfo& device) {
  for (std::string* text : {&device.platform, &device.platformVersion, &device.name, &device.type,
                            &device.driverVersion, &device.languageVersion, &device.loader, &device.library})
    *text = replaceControlCharacters(std::move(*text));
}

} // namespace

std::string getHandshakeLine() {
  // The digest covers one sample of each message type, so it changes when their encodings change.
  const RemoteRequest request{.setup = WorkerGroupSetup{{DeviceTarget{}, {}}}, .job = createHealthCheckJob(Stage::Run)};
  const ExecutionResult result{.stack = {{}}, .devices = {{}}};
  return fmt::format("{}" CLREDUCE_VERSION " {:.8}\n", handshakePrefix,
                     computeDigest(encode(std::tuple(request, result, RemoteResponse{}, Machine{}, WorkerHello{}))));
}

bool StreamReader::consumeHandshake() {
  constexpr size_t maxBytesBeforeHandshake = 1 << 20;
  const size_t start = pendingBytes_.find(handshakePrefix);
  const size_t end = pendingBytes_.find('\n', start);
  if (end == std::string::npos) {
    if (pendingBytes_.size() > maxBytesBeforeHandshake)
      throwCorruptStreamError("prints over 1 MiB of output, but starts no clreduce-oracle");
    return false;
  }
  const std::string line = pendingBytes_.substr(start, end + 1 - start);
  if (line.ends_with("\r\n")) throwCorruptStreamError("converts line endings to CRLF");
  if (line != getHandshakeLine())
    throw Error(ExitCode::OracleUnavailable,
                "--oracle: the remote clreduce-oracle is of version {:.40}, but clreduce is of version {}. Install the "
                "matching clreduce-oracle on the remote machine",
                replaceControlCharacters(line.substr(handshakePrefix.size(), line.size() - handshakePrefix.size() - 1)),
                splitString(getHandshakeLine().substr(handshakePrefix.size()), "\n").front());
  pendingBytes_.erase(0, end + 1);
  return hasHandshake_ = true;
}

std::optional<RemoteResponse> StreamReader::readResponse() {
  constexpr size_t headerSize = sizeof(uint32_t);
  if ((!hasHandshake_ && !consumeHandshake()) || pendingBytes_.size() < headerSize) return std::nullopt;
  const auto size = decodeNumber<uint32_t>(pendingBytes_, 0);
  if (std::string_view(pendingBytes_).starts_with(handshakePrefix.substr(0, headerSize)))
    throw Error(ExitCode::OracleUnavailable,
                "--oracle: the command starts clreduce-oracle more than once. With srun, add --ntasks=1");
  if (size > maxFrameBytes) throwCorruptStreamError("mixes other text into the output of clreduce-oracle");
  if (pendingBytes_.size() < headerSize + size) return std::nullopt;
  auto response = decode<RemoteResponse>(pendingBytes_.substr(headerSize, size));
  pendingBytes_.erase(0, headerSize + size);
  if (!response || response->kind > RemoteResponse::Kind::WorkerExited)
    throwCorruptStreamError("corrupts the output of clreduce-oracle");
  return response;
}

std::vector<std::string*> BlobCache::prepareBlobs(Job& job) {
  constexpr size_t maxCacheBytes = size_t{128} << 20;
  if (totalBytes_ > maxCacheBytes) *this = {};
  std::vector<std::string*> blobs;
  for (SourceFile& header : job.headers) blobs.push_back(&header.text);
  if (!job.launch) return blobs;
  job.launch = std::make_shared<Launch>(*job.launch); // other jobs share the original
  for (Argument& argument : job.launch->arguments) blobs.push_back(&argument.bytes);
  return blobs;
}

void BlobCache::addBlob(const std::string& blob) {
  if (blob.size() < minCachedBlobBytes) return;
  blobs_.push_back(&idsByBlob_.emplace(blob, blobs_.size() + 1).first->first);
  totalBytes_ += blob.size();
}

std::vector<uint32_t> BlobCache::packJob(Job& job) {
  std::vector<uint32_t> blobIds;
  for (std::string* blob : prepareBlobs(job)) {
    const auto cached = idsByBlob_.find(*blob);
    blobIds.push_back(cached != idsByBlob_.end() ? cached->second : 0);
    blobIds.back() != 0 ? blob->clear() : addBlob(*blob);
  }
  return blobIds;
}

void BlobCache::unpackJob(Job& job, const std::vector<uint32_t>& blobIds) {
  for (size_t index = 0; std::string* blob : prepareBlobs(job)) {
    if (const uint32_t blobId = blobIds.at(index++); blobId != 0)
      *blob = *blobs_.at(blobId - 1);
    else
      addBlob(*blob);
  }
}

std::string replaceControlCharacters(std::string text) {
  std::ranges::replace_if(text, [](unsigned char character) { return character < ' ' || character == 127; }, ' ');
  return text;
}

std::optional<WorkerReply> decodeAndValidateReply(std::string message, const Job& job) {
  static const boost::regex safeFileName(R"(\w[\w.+-]{0,199})");
  auto reply = decode<WorkerReply>(std::move(message));
  if (!reply || !*reply) return reply;
  ExecutionResult& result = **reply;
  // A worker never reports these kinds, because only the test runner assigns them.
  const bool isTestRunnerKind = result.kind == OutcomeKind::WrongResult || result.kind == OutcomeKind::Interesting ||
                                result.kind > OutcomeKind::InfrastructureError;
  const bool hasValidStage = result.stage <= (job.launch ? Stage::Run : Stage::Reload);
  const bool hasValidDuration = result.seconds >= 0 && result.seconds < 1e9;
  if (isTestRunnerKind || !hasValidStage || !hasValidDuration) return std::nullopt;
  const std::vector<std::string>& outputs = result.launchOutputs.outputs;
  const size_t expectedOutputCount = job.launch && result.kind == OutcomeKind::Pass ? job.launch->arguments.size() : 0;
  if (outputs.size() != expectedOutputCount && result.kind != OutcomeKind::InfrastructureError) return std::nullopt;
  for (size_t index = 0; result.kind == OutcomeKind::Pass && index < outputs.size(); ++index)
    if (outputs[index].size() !=
        (job.launch->kernel.parameters[index].isOutput ? job.launch->arguments[index].bytes.size() : 0))
      return std::nullopt;
  std::erase_if(result.files, [](const SourceFile& file) { return !boost::regex_match(file.name, safeFileName); });
  result.signature = replaceControlCharacters(std::move(result.signature));
  std::ranges::for_each(result.devices, sanitizeDeviceInfo);
  return reply;
}

} // namespace clreduce
