// The output directory, with a manifest that protects the user's files from being overwritten or removed.
#pragma once

#include "passes/frontend/test_case.h"
#include "reducer/store/background_writer.h"
#include "reducer/store/journal.h"

#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <set>

namespace clreduce {

/// The checksums of all saved versions of each file, by file name.
using Manifest = std::map<std::string, std::set<std::string>>;

/// A directory of results. No other code removes or replaces a file outside a temporary directory.
///
/// Each file is added to the manifest (state/files) with its checksum before it is written, and is replaced atomically.
/// An existing file is replaceable only if it is tracked in the manifest, is unmodified, and is not an input of this
/// run.
///
/// Every member function that uses the files or the manifest first waits for `saveSnapshotInBackground`, and throws its
/// error if it has failed.
class OutputDirectory {
public:
  enum class Purpose : uint8_t { Reduction, Batch, Capture, ProgramFix, Any };

  /// Throws if `path` is not writable, or is in use for a different `purpose`. The files in `inputs` are never
  /// replaced. Does not create the directory.
  OutputDirectory(fs::path path, Purpose purpose, const std::set<fs::path>& inputs = {});

  /// Creates and locks the directory, and loads the manifest. Does nothing if it is already open.
  void open();
  /// Removes the replaceable tracked files whose names start with `prefix`.
  void removeTrackedFiles(std::string_view prefix = "");
  /// Removes all replaceable tracked files. Unless a tracked file remains, also removes the manifest, the lock file
  /// and, if it is then empty, the directory.
  void removeDirectory();
  /// Throws if the file `name` is not replaceable. If `name` is a directory, checks each tracked file in it.
  void requireReplaceable(const std::string& name) const;

  /// Tracks `name`, an append-only file under state/, without a checksum.
  void trackAppendOnlyFile(const std::string& name);
  /// Tracks the existing file `name`, which another clreduce process has written.
  void trackExistingFile(const std::string& name);
  /// Returns true if `name` is in the manifest.
  bool isTracked(const std::string& name) const;
  /// Tracks the file `name`, and atomically replaces its content by `bytes`. Throws if it is not replaceable.
  void saveFile(const std::string& name, std::string_view bytes);
  /// Saves `json` as the file `name`, like `saveFile`.
  void saveJson(const std::string& name, const nlohmann::ordered_json& json);
  /// Saves `testCaseFiles`, removes the files of the previous snapshot that are not among them, and then saves `result`
  /// as result.json. Returns before they are on the disk. A snapshot that is superseded before then may be skipped.
  void saveSnapshotInBackground(std::vector<SourceFile> testCaseFiles, nlohmann::ordered_json result);
  /// Blocks until the last snapshot is on the disk.
  void waitForPendingWrites() const { backgroundWriter_->waitUntilIdle(); }

  const fs::path& getPath() const { return path_; }

private:
  /// Returns why `name` is not replaceable, or an empty string if it is replaceable or does not exist.
  std::string getNonReplaceableReason(const std::string& name) const;
  void throwIfNotReplaceable(const std::string& name) const;
  void addManifestEntry(const std::string& name, const std::string& checksum);
  void writeTrackedFile(const std::string& name, std::string_view bytes);
  void replaceTestCaseFiles(const std::vector<SourceFile>& files);
  void removeTrackedFile(const std::string& name);

  fs::path path_;
  std::set<fs::path> inputs_;
  Descriptor lock_;
  std::optional<Journal> manifest_;
  Manifest trackedFiles_;
  std::set<std::string> testCaseFiles_; ///< The names of the test case files in the last snapshot.
  /// The writer of snapshots. It is declared last, because its thread uses the other members.
  std::unique_ptr<BackgroundWriter> backgroundWriter_ = std::make_unique<BackgroundWriter>();
};

/// Returns true if `name` is a relative path that contains neither ".." nor a symbolic link below `directory`.
bool isPathInsideDirectory(const fs::path& directory, const fs::path& name);
/// Returns true if the manifest tracks the file `name` without a checksum.
inline bool isAppendOnlyFile(const std::string& name) { return name.starts_with("state/"); }

/// Returns the files of `testCase`: the headers, the linked sources, the link options, `launchText` if it is not empty,
/// and last the main source. `name` is the stem of the generated file names.
std::vector<SourceFile> getTestCaseFiles(const TestCase& testCase, const std::string& name,
                                         const std::string& launchText = "");

/// Returns the build options of `testCase`, for a build in the directory in which it is saved.
std::string formatBuildOptions(const TestCase& testCase);

} // namespace clreduce
