// Stages a new `fix` result, so that it replaces an earlier result only when it is complete.
#pragma once

#include "reducer/store/output_directory.h"

namespace clreduce {

/// The working directory of `fix`. If `--force` replaces an existing result, this is a staging directory inside the
/// output directory, so that the earlier workaround stays usable until the new one is complete.
class ResultDirectory {
public:
  /// Opens the output directory `path` for `use`, and stages the new result if `force` is true and `path` has a
  /// complete result. Throws if that result cannot be replaced. The files in `inputs` are never removed.
  ResultDirectory(const fs::path& path, OutputDirectory::Purpose use, bool force, const std::set<fs::path>& inputs);

  const fs::path& getWorkingPath() const { return workingPath_; }
  const fs::path& getFinalPath() const { return finalPath_; }
  bool isStaged() const { return target_.has_value(); }
  /// Returns `text` with each path in the staging directory replaced by its final path.
  std::string replaceStagingPaths(const std::string& text) const;
  /// Replaces the earlier result with the staged result, if there is one.
  void commitResult();
  /// Removes the staged result, if there is one, and leaves the earlier result unchanged.
  void discardResult();

private:
  fs::path finalPath_, workingPath_;
  std::set<fs::path> inputs_;
  /// The output directory, which stays locked while the result is staged.
  std::optional<OutputDirectory> target_;
};

/// Removes the files that clreduce wrote to the output directories nested in `path`, except for `inputs`.
void eraseNestedResults(const fs::path& path, const std::set<fs::path>& inputs);

} // namespace clreduce
