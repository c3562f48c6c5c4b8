#pragma once
// File I/O, atomic file replacement, and the locations of temporary directories and of clreduce's executables.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace clreduce {

namespace fs = std::filesystem;

/// The size limit of an input, a header, and a file that a script reads. A higher limit admits files that take too long
/// to parse or to copy for each candidate, and a lower one rejects large generated kernels.
inline constexpr size_t maxSourceFileBytes = size_t{32} << 20;

/// A file of a test case. `name` is the name by which the compiler opens it.
struct SourceFile {
  std::string name, text;

  bool operator==(const SourceFile&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(name, text); }
};

/// Returns the contents of `path`, or a prefix of at least `maxBytes` if the file is longer. Throws on a read error.
std::string readFile(const fs::path& path, size_t maxBytes = SIZE_MAX);
/// Returns the contents of `path`, or an empty string if it cannot be read, such as a /proc file of an exited process.
std::string readFileOrEmpty(const fs::path& path);
/// Returns the decimal number that follows `label` in `file`, which is typically under /proc or /sys. Returns
/// std::nullopt if the number is missing or zero.
std::optional<uint64_t> readNumberAfterLabel(const fs::path& file, std::string_view label = "");
/// Writes `bytes` to `path`, and creates missing parent directories. Throws on a write error.
void writeFile(const fs::path& path, std::string_view bytes);
/// Replaces the contents of `path` with `bytes`. After a crash or power loss, the file has either the old or the new
/// contents.
void writeFileAtomically(const fs::path& path, std::string_view bytes);

/// Returns the temporary file that `writeFileAtomically` writes and then renames to `path`.
fs::path getStagingPath(const fs::path& path);
/// Creates a uniquely named directory under TMPDIR, and returns its absolute path. The caller must remove it.
fs::path createTemporaryDirectory();
/// Returns the absolute path of the running executable.
fs::path getExecutablePath();
/// Returns the path of clreduce's executable or library `name`, which is either in the directory of the running
/// executable or in ../libexec/clreduce. Throws if it is in neither.
fs::path findHelperExecutable(const std::string& name);

} // namespace clreduce
