#include "reducer/batch/batch_state.h"

#include "common/error.h"
#include "oracle/signature/signature.h"
#include "reducer/batch/batch_migration.h"
#include "reducer/input/captured.h"
#include "reducer/store/migration.h"

namespace clreduce {

namespace {

constexpr const char* batchHeaderFileName = "state/batch.json";

} // namespace

std::string computeEntryKey(const fs::path& input, const std::string& content, const std::string& identity,
                            const std::string& firstDevice) {
  return computeDigest(computeDigest(content + identity + input.string()) + firstDevice);
}

std::string computeSecondaryKey(const std::string& signature, const BatchEntry& primaryEntry,
                                const std::string& identity) {
  const std::string quotedSignature =
      nlohmann::json(signature).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return computeDigest(quotedSignature + primaryEntry.compilerDescription + identity +
                       primaryEntry.directoryFingerprint);
}

std::vector<nlohmann::json> readTriageRecords(const fs::path& batchDirectory) {
  std::vector<nlohmann::json> records;
  std::error_code ignoredError;
  for (const auto& file : fs::directory_iterator(batchDirectory / "state/triage", ignoredError))
    for (const std::string& line : Journal::readLines(file)) records.push_back(nlohmann::json::parse(line));
  return records;
}

std::string BatchEntry::getRelativeDirectory() const {
  std::string name = isSecondaryFailure ? "met" : input.stem().string().substr(0, 40);
  std::ranges::replace_if(name, [](unsigned char character) { return std::isalnum(character) == 0; }, '_');
  return fmt::format("cases/{}-{:.8}", name, computeDigest(key + compilerDescription + directoryFingerprint));
}

BatchState::BatchState(const Settings& settings, std::optional<std::pair<unsigned, unsigned>> shard)
    : settings_(settings), shard_(std::move(shard)), optionsIdentity_(settings.computeIdentity()) {
  if (!settings.force || shard_) loadHeader();
  const std::vector<fs::path> inputs = findBatchInputs(settings.batch.inputs);
  const std::vector<std::vector<std::string>> models = groupDevicesByModel(settings);
  FrontendPool frontendPool(1);
  FrontendClient frontend(frontendPool);
  // The submitting process has saved the aliases for its Slurm tasks.
  BatchMigration migration(settings, shard_ ? currentStateFormat : initialFormat_, frontend, keyAliases_);
  migration.migrateSecondaryKeys();
  // A file may be both an argument and inside a directory argument.
  std::set<fs::path> seenPaths;
  for (size_t inputIndex = 0; inputIndex < inputs.size(); ++inputIndex) {
    const fs::path& input = inputs[inputIndex];
    if (!seenPaths.insert(fs::absolute(input / ".").lexically_normal()).second) continue;
    const Settings inputSettings = getEntrySettings({input, ""});
    ScannedInput scanned = scanInput(inputSettings, frontend);
    inputFiles_.merge(scanned.files);
    for (const std::vector<std::string>& devices : models) {
      const std::string key = computeEntryKey(input, scanned.content, optionsIdentity_, devices.front());
      if (scanned.properties.readError.empty()) migration.migrateEntryKey(key, inputSettings, devices.front());
      entries.push_back({.input = input,
                         .device = devices[inputIndex % devices.size()],
                         .key = resolveKey(key),
                         .inputProperties = scanned.properties});
    }
  }
}

void BatchState::loadHeader() {
  const auto header = readJsonObjectOrEmpty(getOutputPath() / batchHeaderFileName);
  const int format = header.value("format", currentStateFormat);
  if (format > currentStateFormat)
    throw Error(ExitCode::UsageError,
                "{} was written by a newer clreduce (state format {}, above {}). Upgrade, or restart with --force",
                getOutputPath().string(), format, currentStateFormat);
  initialFormat_ = header.value("initial_format", format);
  keyAliases_ = header.value("key_aliases", KeyAliases{});
}

void BatchState::saveHeader(OutputDirectory& directory) const {
  directory.saveJson(
      batchHeaderFileName,
      {{"format", currentStateFormat}, {"initial_format", initialFormat_}, {"key_aliases", keyAliases_}});
}

std::string BatchState::resolveKey(const std::string& key) const {
  const auto alias = keyAliases_.find(key);
  return alias != keyAliases_.end() ? alias->second : key;
}

Settings BatchState::getEntrySettings(const BatchEntry& entry) const {
  Settings settings = settings_;
  settings.batch = {};
  settings.input = entry.input;
  settings.device = entry.device;
  settings.output = getOutputPath() / entry.getRelativeDirectory();
  settings.quiet = !settings.verbose;
  settings.force = false;
  if (entry.isSecondaryFailure) {
    // A secondary failure has its own options file, and does not match the user's failure criterion.
    settings.buildOptions.clear();
    settings.failureKinds.clear();
    settings.outputPattern = settings.signature = "";
    settings.run.launchFile = settings.run.kernel = "";
    settings.run.global = settings.run.local = std::nullopt;
    settings.run.arguments.clear();
    if (isCapture(entry.primaryInput)) applyCapturedEnvironment(CapturedProgram::load(entry.primaryInput), settings);
  }
  return settings;
}

bool BatchState::isAssignedToThisTask(const BatchEntry& entry) const {
  return !shard_ || std::stoull(entry.key, nullptr, 16) % shard_->second == shard_->first;
}

void BatchState::saveEntry(const BatchEntry& entry) {
  // Each task has its own journal, because appending is not atomic on a network file system.
  if (!journal_) journal_.emplace(getOutputPath() / fmt::format("state/triage/{}", shard_ ? shard_->first + 1 : 0));
  nlohmann::json journalRecord{{"key", entry.key},
                               {"time", std::chrono::system_clock::now().time_since_epoch().count()},
                               {"state", entry.state},
                               {"driver", entry.compilerDescription},
                               {"detail", entry.detail},
                               {"slow", entry.isResourceLimitFailure},
                               {"tokens", entry.tokenCount},
                               {"world", entry.environmentHash},
                               {"case", entry.directoryFingerprint}};
  if (entry.isSecondaryFailure) journalRecord["input"] = entry.input.lexically_relative(getOutputPath());
  journal_->appendLine(journalRecord.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void BatchState::restoreEntry(BatchEntry& entry) const {
  const auto found = journalRecords_.find(entry.key);
  if (found == journalRecords_.end()) return;
  const nlohmann::json& journalRecord = found->second;
  entry.environmentHash = journalRecord.value("world", "");
  entry.directoryFingerprint = journalRecord.value("case", "");
  if (journalRecord.contains("input")) entry.input = getOutputPath() / journalRecord["input"].get<std::string>();
  std::tie(entry.state, entry.compilerDescription, entry.detail, entry.isResourceLimitFailure, entry.tokenCount) =
      std::tuple<BatchEntry::State, std::string, std::string, bool, size_t>(
          journalRecord.at("state"), journalRecord.at("driver"), journalRecord.at("detail"), journalRecord.at("slow"),
          journalRecord.at("tokens"));
  // The key of an unreadable input does not cover the cause, which may have changed since the record was written.
  if (!entry.inputProperties.readError.empty()) entry.detail = entry.inputProperties.readError;
}

std::vector<fs::path> BatchState::findReductionDirectories() const {
  std::set<std::string> hashSuffixes;
  for (const nlohmann::json& journalRecord : readTriageRecords(getOutputPath()))
    hashSuffixes.insert(computeDigest(journalRecord.value("key", "") + journalRecord.value("driver", "") +
                                      journalRecord.value("case", ""))
                            .substr(0, 8));
  std::vector<fs::path> directories;
  std::error_code ignoredError;
  for (const auto& child : fs::directory_iterator(getOutputPath() / "cases", ignoredError))
    if (const std::string name = child.path().filename();
        hashSuffixes.contains(name.substr(name.rfind('-') + 1)) && !child.is_symlink())
      directories.push_back(child);
  return directories;
}

void BatchState::reloadEntries() {
  for (nlohmann::json& journalRecord : readTriageRecords(getOutputPath()))
    if (nlohmann::json& latestRecord = journalRecords_[journalRecord.at("key")];
        latestRecord.is_null() || latestRecord["time"] < journalRecord.at("time"))
      latestRecord = std::move(journalRecord);
  std::erase_if(entries, [](const BatchEntry& entry) { return entry.isSecondaryFailure; });
  signatures.clear();
  for (BatchEntry& entry : entries) {
    restoreEntry(entry);
    if (entry.state == BatchEntry::State::Failing) assignSignatureIndex(entry);
  }
  loadResults(0);
}

void BatchState::assignSignatureIndex(BatchEntry& entry) {
  const auto matchingSignature = std::ranges::find_if(
      signatures, [&](const std::string& signature) { return areSignaturesEquivalent(signature, entry.detail); });
  entry.signatureIndex = static_cast<size_t>(matchingSignature - signatures.begin());
  if (matchingSignature == signatures.end()) signatures.push_back(entry.detail);
}

void BatchState::loadResults(size_t firstIndex) {
  for (size_t index = firstIndex; index < entries.size(); ++index) {
    BatchEntry& entry = entries[index];
    entry.result.reset();
    if (entry.state != BatchEntry::State::Failing) continue;
    const std::string directory = entry.getRelativeDirectory();
    const auto ownResult = ownResults_.find(directory);
    entry.result =
        ownResult != ownResults_.end() ? ownResult->second : EntryResult::tryLoadResult(getOutputPath() / directory);
    appendSecondaryEntries(entry);
  }
}

void BatchState::recordResult(BatchEntry& entry, EntryResult result) {
  entry.result = ownResults_[entry.getRelativeDirectory()] = std::move(result);
  const size_t firstNewIndex = entries.size();
  appendSecondaryEntries(entry);
  loadResults(firstNewIndex);
}

void BatchState::reloadResult(BatchEntry& entry) {
  if (auto result = EntryResult::tryLoadResult(getOutputPath() / entry.getRelativeDirectory()))
    recordResult(entry, std::move(*result));
}

void BatchState::appendSecondaryEntries(const BatchEntry& entry) {
  if (!entry.result) return;
  for (const ReductionResult::SecondaryFailure& secondaryFailure : entry.result->secondaryFailures) {
    const fs::path file = getOutputPath() / entry.getRelativeDirectory() / secondaryFailure.file;
    const fs::path launch = fs::path(file).replace_extension(".sim");
    BatchEntry secondaryEntry{.input = fs::exists(launch) ? launch : file,
                              .device = entry.device,
                              .isSecondaryFailure = true,
                              .key =
                                  resolveKey(computeSecondaryKey(secondaryFailure.signature, entry, optionsIdentity_)),
                              .state = BatchEntry::State::Failing,
                              .compilerDescription = entry.compilerDescription,
                              .primaryInput = entry.isSecondaryFailure ? entry.primaryInput : entry.input,
                              .detail = secondaryFailure.signature,
                              // The size of the primary input is an upper bound for the derived input.
                              .inputProperties = entry.inputProperties};
    const size_t previousSignatureCount = signatures.size();
    assignSignatureIndex(secondaryEntry);
    if (signatures.size() == previousSignatureCount) continue;
    secondaryEntry.tokenCount = file.extension() == ".spv" && fs::exists(file)
                                    ? readTestCaseFile(file, {}).countCodeTokens()
                                    : TestCase(truncateAtNul(readFileOrEmpty(file)), {}).countCodeTokens();
    restoreEntry(secondaryEntry);
    entries.push_back(std::move(secondaryEntry));
  }
}

std::vector<size_t> BatchState::getReductionQueue() const {
  std::vector<size_t> failing;
  for (size_t index = 0; index < entries.size(); ++index)
    if (entries[index].state == BatchEntry::State::Failing) failing.push_back(index);
  std::ranges::stable_sort(failing, {}, [&](size_t index) { return entries[index].tokenCount; });
  std::map<size_t, size_t> countsBySignature;
  std::multimap<std::tuple<size_t, bool, bool>, size_t> ranked;
  for (const size_t entryIndex : failing) {
    const BatchEntry& entry = entries[entryIndex];
    if (const size_t rank = countsBySignature[entry.signatureIndex]++; entry.needsReduction())
      ranked.emplace(std::tuple(rank, entry.isSecondaryFailure, entry.isResourceLimitFailure), entryIndex);
  }
  std::vector<size_t> order;
  for (const auto& [rank, entryIndex] : ranked) order.push_back(entryIndex);
  return order;
}

} // namespace clreduce
