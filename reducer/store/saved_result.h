// Typed access to the result.json of an earlier run or of another process.
#pragma once

#include "reducer/store/reduction_result.h"

#include <nlohmann/json.hpp>

namespace clreduce {

/// The result.json of an output directory. The file is untrusted, and a getter throws if its key is malformed.
class SavedResult {
public:
  /// Returns the result in `directory`, or std::nullopt if it has no result.json that contains a JSON object.
  static std::optional<SavedResult> tryLoad(const fs::path& directory);
  /// Returns the result in `directory`. Throws if it is missing, is corrupt or has a newer format.
  static SavedResult load(const fs::path& directory);

  /// Returns false if the run was interrupted or ran out of budget.
  bool isComplete() const;
  /// Returns the output directories of the individual fixes, if this is the result of `fix -- PROGRAM`.
  std::vector<fs::path> getFixDirectories() const;

  /// Returns the path of the reduced test case: a .sim, .spv or .cl file.
  fs::path getReducedPath() const { return getTestCasePath("reduced"); }
  /// Returns the path of the copy of the input. Directories of version 0.1.0 do not contain that file.
  fs::path getOriginalPath() const { return getTestCasePath("original/original"); }
  /// Returns the reduced source, or its assembly if it is a SPIR-V module.
  std::string readReducedSource() const;
  /// Returns the token count of the reduced test case.
  size_t getTokenCount() const;
  /// Returns the build options as `formatBuildOptions` wrote them.
  std::string getBuildOptionsText() const;
  /// Returns the build options with which to read `getReducedPath()` as an input.
  std::vector<std::string> getBuildOptions() const;

  std::string getSignature() const;
  bool isWrongResult() const;
  bool isRunStageFailure() const;
  /// Returns how often the reduced test case failed, which is 1 of 1 runs unless it is flaky.
  FailureCount getFailureCount() const;
  /// Returns the options of the run.
  ReductionOptions getOptions() const;
  /// Returns the name, platform and library of the device, or std::nullopt for a command or a script.
  std::optional<DeviceInfo> getDevice() const;
  /// Returns the user's data that remains in the report, or std::nullopt if the result does not list it.
  std::optional<std::vector<std::string>> getPrivateData() const;
  /// Restores the compile count, the time, the progress and the secondary failures into `result`.
  void restoreStatistics(ReductionResult& result) const;

private:
  SavedResult(fs::path directory, nlohmann::ordered_json json);
  fs::path getTestCasePath(const std::string& stem) const;
  bool isModule() const;

  fs::path directory_;
  nlohmann::ordered_json json_;
};

/// Returns the content of `file`, a result.json or a summary.json. Throws if it is missing, is corrupt or has a newer
/// format.
nlohmann::ordered_json readVersionedJson(const fs::path& file);
/// Returns the JSON object in `file`, or an empty object if the file is missing or contains something else.
nlohmann::ordered_json readJsonObjectOrEmpty(const fs::path& file);

} // namespace clreduce
