// An RAII wrapper for a temporary directory.
#pragma once

#include "common/files.h"

namespace clreduce {

/// Creates a uniquely named directory under TMPDIR, and removes it with its contents on destruction.
class TemporaryDirectory {
public:
  TemporaryDirectory() = default;
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignoredError;
    fs::remove_all(path_, ignoredError);
  }

  /// Returns the absolute path of the directory.
  const fs::path& getPath() const { return path_; }

private:
  fs::path path_ = createTemporaryDirectory();
};

} // namespace clreduce
