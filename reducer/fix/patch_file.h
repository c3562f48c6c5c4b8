// Locates the user's files for a workaround, and writes their changes as a unified diff.
#pragma once

#include "reducer/fix/source_patch.h"
#include "reducer/input/input.h"

namespace clreduce {

/// The changed files, keyed by absolute path.
using ChangedFiles = std::map<std::string, SourcePatch::File>;

/// Returns the absolute paths of the user's files that correspond to the source or header `name` of `input`. A captured
/// source is matched by contents, in this order: files among `programArguments`, files below the program's working
/// directory, and files below its parent. If none matches, returns the captured copy.
std::set<fs::path> findSourceFiles(const Input& input, const std::string& name,
                                   const std::vector<std::string>& programArguments);

/// A unified diff for `patch -p0`.
class PatchFile {
public:
  /// Creates the diff of `files`.
  explicit PatchFile(const ChangedFiles& files);

  const std::string& getText() const { return text_; }
  /// Returns the shell command that applies the diff after it is saved at `path`.
  std::string getCommand(const fs::path& path) const;

private:
  /// The base directory of the relative paths in the diff. `patch` rejects absolute paths and `..`.
  fs::path root_;
  std::string text_;
};

} // namespace clreduce
