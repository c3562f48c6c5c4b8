#include "reducer/fix/result_directory.h"

#include "common/async/event_loop.h"
#include "reducer/store/saved_result.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/regex.hpp>

namespace clreduce {
namespace {

constexpr const char* stagingName = "state/staging";

/// Returns the `fix-N`, `bug-N` and `capture-N` output directories in `path`.
std::vector<fs::path> listNestedResults(const fs::path& path) {
  static const boost::regex nestedNamePattern(R"((?:fix|bug|capture)-\d+)");
  std::vector<fs::path> directories;
  std::error_code ignoredError;
  for (const auto& entry : fs::directory_iterator(path, ignoredError))
    if (!entry.is_symlink() && boost::regex_match(entry.path().filename().string(), nestedNamePattern) &&
        fs::exists(entry.path() / "state/files"))
      directories.push_back(entry);
  return directories;
}

void eraseResult(const fs::path& path, const std::set<fs::path>& inputs) {
  eraseNestedResults(path, inputs);
  if (fs::exists(path)) OutputDirectory(path, OutputDirectory::Purpose::Any, inputs).removeDirectory();
}

/// Copies the result in `sourcePath` to `destination`. Copies `result.json` last, because it marks a result as
/// complete.
void copyResult(const fs::path& sourcePath, OutputDirectory& destination) {
  for (const fs::path& nested : listNestedResults(sourcePath)) {
    OutputDirectory nestedTarget(destination.getPath() / nested.filename(), OutputDirectory::Purpose::Any);
    copyResult(nested, nestedTarget);
  }
  const OutputDirectory source(sourcePath, OutputDirectory::Purpose::Any);
  for (const auto& entry : fs::recursive_directory_iterator(sourcePath))
    if (const std::string name = entry.path().lexically_relative(sourcePath);
        source.isTracked(name) && name != "result.json")
      destination.saveFile(name, readFile(entry));
  if (source.isTracked("result.json")) destination.saveFile("result.json", readFile(sourcePath / "result.json"));
}

} // namespace

void eraseNestedResults(const fs::path& path, const std::set<fs::path>& inputs) {
  for (const fs::path& nested : listNestedResults(path)) eraseResult(nested, inputs);
}

ResultDirectory::ResultDirectory(const fs::path& path, OutputDirectory::Purpose use, bool force,
                                 const std::set<fs::path>& inputs)
    : finalPath_(path), workingPath_(path), inputs_(inputs) {
  const auto result = SavedResult::tryLoad(path);
  if (!force || !result || !result->isComplete()) return;
  target_.emplace(path, use, inputs);
  for (const char* name : {"reduced.cl", "reduced.sim", "result.json", "original", "report", "findings.md",
                           "workaround", "workaround.patch", "workaround.options", "workarounds.json"})
    target_->requireReplaceable(name);
  // The staging directory retains unfinished state, so that the same command resumes.
  workingPath_ = path / stagingName;
}

void ResultDirectory::discardResult() {
  if (isStaged()) eraseResult(workingPath_, inputs_);
}

std::string ResultDirectory::replaceStagingPaths(const std::string& text) const {
  return isStaged() ? boost::replace_all_copy(text, std::string("/") + stagingName, "") : text;
}

void ResultDirectory::commitResult() {
  if (!isStaged()) return;
  const DeferCancellation deferCancellation;
  // From this point the staging directory contains the only complete result, so it is retained if copying fails.
  OutputDirectory target = *std::exchange(target_, std::nullopt);
  eraseNestedResults(finalPath_, inputs_);
  target.removeTrackedFiles();
  copyResult(workingPath_, target);
  eraseResult(workingPath_, inputs_);
  workingPath_ = finalPath_;
}

} // namespace clreduce
