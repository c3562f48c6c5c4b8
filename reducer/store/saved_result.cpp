#include "reducer/store/saved_result.h"

#include "common/build_options.h"
#include "common/error.h"

namespace clreduce {

nlohmann::ordered_json readVersionedJson(const fs::path& file) {
  auto json = nlohmann::ordered_json::parse(readFile(file), nullptr, false);
  if (!json.is_object() || json.value("format", 0) != 1)
    throw Error(ExitCode::UsageError, "{} is corrupt, or was written by a newer version of clreduce", file.string());
  return json;
}

nlohmann::ordered_json readJsonObjectOrEmpty(const fs::path& file) {
  auto json = nlohmann::ordered_json::parse(readFileOrEmpty(file), nullptr, false);
  if (!json.is_object()) json = nlohmann::ordered_json::object();
  return json;
}

SavedResult::SavedResult(fs::path directory, nlohmann::ordered_json json)
    : directory_(std::move(directory)), json_(std::move(json)) {}

std::optional<SavedResult> SavedResult::tryLoad(const fs::path& directory) {
  auto json = readJsonObjectOrEmpty(directory / "result.json");
  if (json.empty()) return std::nullopt;
  return SavedResult(directory, std::move(json));
}

SavedResult SavedResult::load(const fs::path& directory) {
  return {directory, readVersionedJson(directory / "result.json")};
}

bool SavedResult::isComplete() const { return json_.value("status", "complete") == "complete"; }

std::vector<fs::path> SavedResult::getFixDirectories() const {
  std::vector<fs::path> directories;
  for (const std::string& name : json_.value("fixes", std::vector<std::string>{}))
    directories.push_back(directory_ / name);
  return directories;
}

bool SavedResult::isModule() const { return json_.value("language", "") == "SPIR-V"; }

fs::path SavedResult::getTestCasePath(const std::string& stem) const {
  if (isRunStageFailure()) return directory_ / (stem + ".sim");
  return directory_ / (stem + (isModule() ? ".spv" : ".cl"));
}

std::string SavedResult::readReducedSource() const {
  return readFileOrEmpty(directory_ / (isModule() ? "reduced.spvasm" : "reduced.cl"));
}

size_t SavedResult::getTokenCount() const { return json_.at("tokens").at("after"); }

std::string SavedResult::getBuildOptionsText() const { return json_.at("build_options"); }

std::vector<std::string> SavedResult::getBuildOptions() const {
  std::vector<std::string> options = splitOptions(getBuildOptionsText());
  std::erase(options, "-I."); // `readInput` adds the directory of the file to the include path.
  return options;
}

std::string SavedResult::getSignature() const { return json_.at("failure").at("signature"); }

bool SavedResult::isWrongResult() const {
  return json_.at("failure").at("kind").get<std::string>() == getKindName(OutcomeKind::WrongResult);
}

bool SavedResult::isRunStageFailure() const {
  return json_.at("failure").at("stage").get<std::string>() == getStageName(Stage::Run);
}

FailureCount SavedResult::getFailureCount() const {
  const auto& failure = json_.at("failure");
  if (!failure.contains("rate")) return {1, 1};
  return {failure["rate"].at("failed"), failure["rate"].at("runs")};
}

ReductionOptions SavedResult::getOptions() const { return ReductionOptions::fromJson(json_.at("call")); }

std::optional<DeviceInfo> SavedResult::getDevice() const {
  const auto& savedDevice = json_.at("device");
  if (!savedDevice.is_object()) return std::nullopt;
  DeviceInfo device;
  savedDevice.at("name").get_to(device.name);
  savedDevice.at("platform").get_to(device.platform);
  device.library = savedDevice.value("library", "");
  return device;
}

std::optional<std::vector<std::string>> SavedResult::getPrivateData() const {
  if (!json_.contains("private")) return std::nullopt;
  return json_["private"].get<std::vector<std::string>>();
}

void SavedResult::restoreStatistics(ReductionResult& result) const { result.restoreStatistics(nlohmann::json(json_)); }

} // namespace clreduce
