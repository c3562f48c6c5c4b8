#include "reducer/store/output_directory.h"

#include "common/error.h"
#include "oracle/captured_program.h"
#include "passes/frontend/language.h"
#include "reducer/store/migration.h"

#include <unistd.h>

#include <algorithm>

namespace clreduce {
namespace {

constexpr const char* manifestFileName = "state/files";
constexpr const char* lockFileName = "state/lock";

std::string formatJsonFile(const nlohmann::ordered_json& json) {
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

} // namespace

OutputDirectory::OutputDirectory(fs::path path, Purpose purpose, const std::set<fs::path>& inputs)
    : path_(std::move(path)) {
  fs::path existing = fs::absolute(path_);
  while (!fs::exists(existing)) existing = existing.parent_path();
  if (!fs::is_directory(existing) || access(existing.c_str(), W_OK) != 0 ||
      !isPathInsideDirectory(path_, manifestFileName))
    throw Error(ExitCode::UsageError, "cannot write to {}. Specify a different directory with -o", path_.string());
  for (const auto& [otherPurpose, markerFile, description] :
       {std::tuple{Purpose::Reduction, "state/state.json", "a reduction"},
        {Purpose::Batch, "state/batch.json", "a batch"},
        {Purpose::ProgramFix, "state/fix.json", "the workarounds of a program"},
        {Purpose::Capture, captureMarkerFile, "a capture"},
        {Purpose::Capture, CapturedProgram::fileName, "a captured program"}})
    if (purpose != otherPurpose && purpose != Purpose::Any && fs::exists(path_ / markerFile))
      throw Error(ExitCode::UsageError, "{} contains {}. Specify a different directory with -o", path_.string(),
                  description);
  for (std::error_code ignoredError; const fs::path& input : inputs) inputs_.insert(fs::canonical(input, ignoredError));
  if (fs::exists(path_ / manifestFileName)) open();
}

void OutputDirectory::open() {
  if (manifest_) return;
  lock_ = lockOutputDirectory(path_);
  for (const std::string& line : Journal::readLines(path_ / manifestFileName)) {
    const size_t tab = line.rfind('\t');
    auto& checksums = trackedFiles_[line.substr(0, tab)];
    if (tab != std::string::npos) checksums.insert(line.substr(tab + 1));
  }
  manifest_.emplace(path_ / manifestFileName);
  for (const auto& [name, checksum] : findMissingManifestEntries(path_, trackedFiles_))
    addManifestEntry(name, checksum);
}

bool isPathInsideDirectory(const fs::path& directory, const fs::path& name) {
  fs::path currentPath = directory;
  return !name.empty() && name.is_relative() && std::ranges::none_of(name, [&](const fs::path& component) {
    return component == ".." || fs::is_symlink(currentPath /= component);
  });
}

std::string OutputDirectory::getNonReplaceableReason(const std::string& name) const {
  const fs::path file = path_ / name;
  if (!isPathInsideDirectory(path_, name)) return "is reached through a symbolic link";
  if (!fs::exists(file)) return "";
  if (inputs_.contains(fs::canonical(file))) return "is an input, and the result would replace the input";
  if (!trackedFiles_.contains(name) || !fs::is_regular_file(file))
    return "was not written by clreduce, and would be replaced";
  if (isAppendOnlyFile(name) || trackedFiles_.at(name).contains(computeDigest(readFile(file)))) return "";
  return "has been changed since clreduce wrote it, and would be replaced";
}

void OutputDirectory::requireReplaceable(const std::string& name) const {
  waitForPendingWrites();
  throwIfNotReplaceable(name);
}

void OutputDirectory::throwIfNotReplaceable(const std::string& name) const {
  if (isPathInsideDirectory(path_, name) && fs::is_directory(path_ / name)) {
    for (const auto& [trackedName, checksums] : trackedFiles_)
      if (trackedName.starts_with(name + "/")) throwIfNotReplaceable(trackedName);
  } else if (const std::string reason = getNonReplaceableReason(name); !reason.empty()) {
    throw Error(ExitCode::UsageError, "{} {}. Move it, or specify a different directory with -o",
                (path_ / name).string(), reason);
  }
}

void OutputDirectory::removeTrackedFile(const std::string& name) {
  if (!getNonReplaceableReason(name).empty()) return;
  fs::remove(path_ / name);
  fs::remove(getStagingPath(path_ / name));
  std::error_code ignoredError;
  for (fs::path directory = fs::path(name).parent_path(); !directory.empty(); directory = directory.parent_path())
    fs::remove(path_ / directory, ignoredError);
}

void OutputDirectory::removeTrackedFiles(std::string_view prefix) {
  waitForPendingWrites();
  for (const auto& [name, checksums] : trackedFiles_)
    if (name.starts_with(prefix)) removeTrackedFile(name);
  if (!prefix.empty()) return;
  fs::resize_file(path_ / manifestFileName, 0);
  for (const auto& [name, checksums] : std::exchange(trackedFiles_, {}))
    // Keep tracking a remaining file, because it may be replaceable in a later run.
    if (isPathInsideDirectory(path_, name) && fs::exists(path_ / name))
      for (const std::string& checksum : checksums) addManifestEntry(name, checksum);
}

void OutputDirectory::removeDirectory() {
  open();
  removeTrackedFiles();
  if (!trackedFiles_.empty()) return;
  for (const char* name : {manifestFileName, lockFileName}) trackedFiles_[name], removeTrackedFile(name);
  std::error_code ignoredError;
  fs::remove(path_, ignoredError);
}

void OutputDirectory::addManifestEntry(const std::string& name, const std::string& checksum) {
  if (trackedFiles_[name].insert(checksum).second) manifest_->appendLine(name + "\t" + checksum);
}

void OutputDirectory::trackAppendOnlyFile(const std::string& name) {
  open();
  requireReplaceable(name);
  addManifestEntry(name, "");
}

void OutputDirectory::trackExistingFile(const std::string& name) {
  waitForPendingWrites();
  addManifestEntry(name, isAppendOnlyFile(name) ? "" : computeDigest(readFile(path_ / name)));
}

bool OutputDirectory::isTracked(const std::string& name) const {
  waitForPendingWrites();
  return trackedFiles_.contains(name);
}

void OutputDirectory::saveFile(const std::string& name, std::string_view bytes) {
  open();
  waitForPendingWrites();
  writeTrackedFile(name, bytes);
}

void OutputDirectory::writeTrackedFile(const std::string& name, std::string_view bytes) {
  throwIfNotReplaceable(name);
  addManifestEntry(name, computeDigest(bytes));
  manifest_->syncToDisk(); // Without this sync, the file would appear modified after a power failure.
  writeFileAtomically(path_ / name, bytes);
}

void OutputDirectory::saveJson(const std::string& name, const nlohmann::ordered_json& json) {
  saveFile(name, formatJsonFile(json));
}

void OutputDirectory::saveSnapshotInBackground(std::vector<SourceFile> testCaseFiles, nlohmann::ordered_json result) {
  open();
  backgroundWriter_->scheduleWrite([this, files = std::move(testCaseFiles), json = std::move(result)] {
    replaceTestCaseFiles(files);
    writeTrackedFile("result.json", formatJsonFile(json));
  });
}

void OutputDirectory::replaceTestCaseFiles(const std::vector<SourceFile>& files) {
  std::set<std::string> staleFiles = std::exchange(testCaseFiles_, {});
  for (const auto& [name, text] : files) {
    writeTrackedFile(name, text);
    testCaseFiles_.insert(name);
    staleFiles.erase(name);
  }
  for (const std::string& name : staleFiles) removeTrackedFile(name);
}

std::vector<SourceFile> getTestCaseFiles(const TestCase& testCase, const std::string& name,
                                         const std::string& launchText) {
  std::vector<SourceFile> files = testCase.getHeaders();
  for (const SourceFile& linked : testCase.getLinkedSources()) files.push_back(linked);
  if (testCase.getLinkOptions()) files.push_back({name + ".link", *testCase.getLinkOptions() + "\n"});
  if (!launchText.empty()) files.push_back({name + ".sim", launchText});
  files.append_range(testCase.getLanguage().createMainFiles(testCase, name));
  return files;
}

std::string formatBuildOptions(const TestCase& testCase) {
  std::vector<std::string> options = testCase.getOptions();
  if (!testCase.getHeaders().empty()) options.insert(options.begin(), "-I.");
  return joinStrings(options);
}

} // namespace clreduce
