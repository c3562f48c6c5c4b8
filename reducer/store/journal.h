// An append-only log with a checksum on each line, and the lock of an output directory.
#pragma once

#include "common/descriptor.h"
#include "common/digest.h"
#include "common/files.h"
#include "common/string_utils.h"

namespace clreduce {

/// An append-only file of lines. Reading skips a line that a crash or a full disk has truncated.
class Journal {
public:
  /// Opens `path` for appending, and creates the file and its parent directories if necessary.
  explicit Journal(const fs::path& path);

  /// Returns the intact lines of the journal at `path`, or no lines if it does not exist.
  static std::vector<std::string> readLines(const fs::path& path) { return parseLines(readFileOrEmpty(path)); }
  /// Returns the lines in `bytes` whose checksums match, without the checksums.
  static std::vector<std::string> parseLines(std::string_view bytes);
  /// Appends `line`, which must not contain a newline.
  void appendLine(std::string_view line);
  /// Blocks until the appended lines are on the disk.
  void syncToDisk() const { fdatasync(file_.get()); }

private:
  fs::path path_;
  Descriptor file_;
};

/// Locks `directory` against other runs until the returned descriptor is closed. Throws if it is already locked.
Descriptor lockOutputDirectory(const fs::path& directory);

} // namespace clreduce
