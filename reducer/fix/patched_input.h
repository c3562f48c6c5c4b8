// Applies earlier workarounds to a captured program.
#pragma once

#include "common/temporary_directory.h"
#include "reducer/fix/patch_file.h"

namespace clreduce {

/// A captured program with the file changes of earlier workarounds applied. Its headers are stored in a temporary
/// directory for the lifetime of this object.
class PatchedInput {
public:
  /// Applies each of `files` to the sources and headers of `captured` that match its original contents.
  /// `programArguments` are used to locate the user's files.
  PatchedInput(Input captured, const ChangedFiles& files, const std::vector<std::string>& programArguments);

  Input input;
  TestCase unpatched;
  /// The applied changes, keyed by the name of a source or header of `input`.
  std::map<std::string, ChangedFiles> changes;

private:
  std::optional<TemporaryDirectory> headerDirectory_;
};

} // namespace clreduce
