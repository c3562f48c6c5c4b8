#include "oracle/captured_program.h"

#include "common/error.h"

#include <nlohmann/json.hpp>

#include <utility>

namespace clreduce {
namespace {

ProgramInputKind parseInputKind(const std::string& name) {
  for (const auto kind : {ProgramInputKind::Source, ProgramInputKind::Spirv, ProgramInputKind::Binary})
    if (getInputKindName(kind) == name) return kind;
  throw Error(ExitCode::UsageError, "{} is malformed (unknown madeFrom value '{}'). Capture again",
              CapturedProgram::fileName, name);
}

} // namespace

std::string_view getInputKindName(ProgramInputKind kind) {
  switch (kind) {
  case ProgramInputKind::Source: return "source";
  case ProgramInputKind::Spirv: return "SPIR-V";
  case ProgramInputKind::Binary: return "a binary";
  }
  std::unreachable();
}

// The JSON keys are the stored format of program.json, and must not change when a member is renamed.

// NOLINTBEGIN(readability-identifier-naming): nlohmann-json finds these functions by name
inline void to_json(nlohmann::json& json, const CapturedProgram::Unit& unit) {
  json["file"] = unit.file;
  json["options"] = unit.options;
  json["folder"] = unit.workingDirectory;
  json["headers"] = unit.headerDirectory;
}

inline void from_json(const nlohmann::json& json, CapturedProgram::Unit& unit) {
  json.at("file").get_to(unit.file);
  json.at("options").get_to(unit.options);
  json.at("folder").get_to(unit.workingDirectory);
  json.at("headers").get_to(unit.headerDirectory);
}

inline void to_json(nlohmann::json& json, const Geometry& geometry) {
  json["global"] = geometry.global;
  json["local"] = geometry.local;
  json["offset"] = geometry.offset;
}

inline void from_json(const nlohmann::json& json, Geometry& geometry) {
  const Geometry defaults{};
  geometry.global = json.value("global", defaults.global);
  geometry.local = json.value("local", defaults.local);
  geometry.offset = json.value("offset", defaults.offset);
}

inline void to_json(nlohmann::json& json, const Argument& argument) {
  json["size"] = argument.size;
  json["extent"] = argument.extent;
  json["channelOrder"] = argument.channelOrder;
  json["channelType"] = argument.channelType;
  json["sharedBufferId"] = argument.sharedBufferId;
  json["sharedOffset"] = argument.sharedOffset;
}

inline void from_json(const nlohmann::json& json, Argument& argument) {
  const Argument defaults{};
  argument.size = json.value("size", defaults.size);
  argument.extent = json.value("extent", defaults.extent);
  argument.channelOrder = json.value("channelOrder", defaults.channelOrder);
  argument.channelType = json.value("channelType", defaults.channelType);
  argument.sharedBufferId = json.value("sharedBufferId", defaults.sharedBufferId);
  argument.sharedOffset = json.value("sharedOffset", defaults.sharedOffset);
}

inline void to_json(nlohmann::json& json, const CapturedProgram::SavedLaunch& launch) {
  json["geometry"] = launch.geometry;
  json["arguments"] = launch.arguments;
  json["problem"] = launch.captureError;
  json["number"] = launch.sequenceNumber;
  json["followsEarlierLaunch"] = launch.followsEarlierLaunch;
  json["isUnfinished"] = launch.isUnfinished;
}

inline void from_json(const nlohmann::json& json, CapturedProgram::SavedLaunch& launch) {
  const CapturedProgram::SavedLaunch defaults{};
  launch.geometry = json.value("geometry", defaults.geometry);
  launch.arguments = json.value("arguments", defaults.arguments);
  launch.captureError = json.value("problem", defaults.captureError);
  launch.sequenceNumber = json.value("number", defaults.sequenceNumber);
  launch.followsEarlierLaunch = json.value("followsEarlierLaunch", defaults.followsEarlierLaunch);
  launch.isUnfinished = json.value("isUnfinished", defaults.isUnfinished);
}

inline void to_json(nlohmann::json& json, const CapturedProgram::DeferredLaunch& deferred) {
  json["kernel"] = deferred.kernel;
  json["launch"] = deferred.launch;
}

inline void from_json(const nlohmann::json& json, CapturedProgram::DeferredLaunch& deferred) {
  json.at("kernel").get_to(deferred.kernel);
  json.at("launch").get_to(deferred.launch);
}
// NOLINTEND(readability-identifier-naming)

void CapturedProgram::saveToDirectory(const fs::path& directory) const {
  nlohmann::json json{{"format", formatVersion},
                      {"madeFrom", getInputKindName(inputKind)},
                      {"units", units},
                      {"device", device},
                      {"environment", environment},
                      {"call", lastCall},
                      {"lastKernel", lastKernel},
                      {"launches", launches}};
  if (linkOptions) json["linkOptions"] = *linkOptions;
  if (!specializationConstants.empty()) json["constants"] = specializationConstants;
  if (wasLaunched) json["wasLaunched"] = true;
  if (!deferredLaunches.empty()) json["deferredLaunches"] = deferredLaunches;
  if (lastCallStatus) json["status"] = *lastCallStatus;
  // No fsync is needed, because written data survives a crash of the application.
  writeFile(directory / ".new", json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
  fs::rename(directory / ".new", directory / fileName);
}

CapturedProgram CapturedProgram::parse(std::string_view text) {
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format") != formatVersion)
      throw Error(ExitCode::UsageError,
                  "this capture was written by a newer version of clreduce (format {}, expected {}). Upgrade clreduce, "
                  "or capture again",
                  json.at("format").dump(), formatVersion);
    CapturedProgram program{.inputKind = parseInputKind(json.at("madeFrom")),
                            .units = json.at("units"),
                            .device = json.at("device"),
                            .environment = json.at("environment"),
                            .lastCall = json.at("call"),
                            .lastKernel = json.at("lastKernel"),
                            .launches = json.at("launches")};
    if (json.contains("linkOptions")) program.linkOptions = json["linkOptions"];
    if (json.contains("constants")) json["constants"].get_to(program.specializationConstants);
    if (json.contains("status")) program.lastCallStatus = json["status"];
    program.wasLaunched = json.value("wasLaunched", !program.launches.empty());
    if (json.contains("deferredLaunches")) json["deferredLaunches"].get_to(program.deferredLaunches);
    for (auto& [kernel, launch] : program.launches) // earlier releases stored no sequence numbers
      if (launch.sequenceNumber == 0) launch.followsEarlierLaunch = program.launches.size() > 1;
    if (program.units.empty()) throw Error(ExitCode::UsageError, "{} lists no source file. Capture again", fileName);
    return program;
  } catch (const nlohmann::json::exception& error) {
    throw Error(ExitCode::UsageError, "{} is malformed ({}). Capture again", fileName, error.what());
  }
}

CapturedProgram CapturedProgram::load(const fs::path& directory) { return parse(readFile(directory / fileName)); }

std::string CapturedProgram::getArgumentFile(const std::string& kernel, size_t index) {
  return fmt::format("launches/{}.{}.bin", kernel, index);
}

std::string CapturedProgram::getDeferredArgumentFile(uint64_t launchNumber, size_t index) {
  return fmt::format("launches/.{}.{}.bin", launchNumber, index);
}

std::string CapturedProgram::getStartFlagFile(uint64_t launchNumber) {
  return fmt::format("launches/.{}.started", launchNumber);
}

std::string CapturedProgram::getUnfinishedMarkerFile(uint64_t launchNumber) {
  return fmt::format("launches/.{}.unfinished", launchNumber);
}

void CapturedProgram::promoteDeferredLaunches(const fs::path& directory) {
  std::erase_if(deferredLaunches, [&](const DeferredLaunch& deferred) {
    const fs::path flagFile = directory / getStartFlagFile(deferred.launch.sequenceNumber);
    if (!readFileOrEmpty(flagFile).starts_with(startFlag)) return false;
    fs::remove(flagFile);
    for (size_t index = 0; index < deferred.launch.arguments.size(); ++index)
      fs::rename(directory / getDeferredArgumentFile(deferred.launch.sequenceNumber, index),
                 directory / getArgumentFile(deferred.kernel, index));
    launches[lastKernel = deferred.kernel] = deferred.launch;
    return true;
  });
}

void CapturedProgram::finalizeLaunches(const fs::path& directory) {
  if (!fs::exists(directory / "launches")) return;
  const auto lastUseTime = fs::last_write_time(directory / fileName);
  CapturedProgram program = load(directory);
  program.promoteDeferredLaunches(directory);
  program.deferredLaunches.clear(); // the remaining deferred launches never started
  // Later unfinished launches may only have been waiting for the first one.
  uint64_t firstUnfinishedNumber = UINT64_MAX;
  for (auto& [kernel, launch] : program.launches) {
    launch.isUnfinished = fs::exists(directory / getUnfinishedMarkerFile(launch.sequenceNumber));
    if (!launch.isUnfinished || launch.sequenceNumber > firstUnfinishedNumber) continue;
    firstUnfinishedNumber = launch.sequenceNumber;
    program.lastKernel = kernel;
  }
  program.saveToDirectory(directory);
  fs::last_write_time(directory / fileName, lastUseTime);
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(directory / "launches"), {}))
    if (file.filename().string().starts_with('.')) fs::remove(file);
  if (fs::is_empty(directory / "launches")) fs::remove(directory / "launches");
}

fs::path getCapturedFilePath(const fs::path& programDirectory, const fs::path& absolutePath) {
  return programDirectory / "files" / absolutePath.lexically_normal().relative_path();
}

std::vector<fs::path> listCapturedPrograms(const fs::path& captureDirectory) {
  std::vector<fs::path> programDirectories;
  for (const auto& entry : fs::directory_iterator(captureDirectory))
    if (fs::exists(entry.path() / CapturedProgram::fileName)) programDirectories.push_back(entry);
  std::ranges::sort(programDirectories, {}, [](const fs::path& path) { return std::pair(path.native().size(), path); });
  return programDirectories;
}

void saveIncludedFile(const fs::path& programDirectory, const fs::path& path, std::string_view text) {
  // Resolving a path that contains `..` requires the preceding directory to exist, so create a placeholder file in it.
  for (fs::path prefix; const fs::path& component : path.parent_path()) {
    if (component == "..") writeFile(getCapturedFilePath(programDirectory, prefix) / ".folder", "");
    prefix /= component;
  }
  writeFile(getCapturedFilePath(programDirectory, path), text);
}

} // namespace clreduce
