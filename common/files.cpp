#include "common/files.h"

#include "common/descriptor.h"
#include "common/error.h"

#include <fcntl.h>

#include <cstdlib>

namespace clreduce {
namespace {

/// Writes `bytes` to `path`, and returns the open descriptor so that the caller can sync it.
Descriptor createFileWithContents(const fs::path& path, std::string_view bytes) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  const std::string errorMessage = "cannot write " + path.string();
  Descriptor file(checkSystemCall(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), errorMessage));
  checkSystemCall(writeAll(file.get(), bytes) ? 0 : -1, errorMessage);
  return file;
}

} // namespace

std::string readFile(const fs::path& path, size_t maxBytes) {
  const Descriptor file(checkSystemCall(open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot read " + path.string()));
  return readAllBytes(file.get(), maxBytes, path.string());
}

std::string readFileOrEmpty(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  try {
    return file.get() < 0 ? "" : readAllBytes(file.get());
  } catch (const std::system_error&) {
    return "";
  }
}

std::optional<uint64_t> readNumberAfterLabel(const fs::path& file, std::string_view label) {
  const std::string text = readFileOrEmpty(file);
  const size_t start = text.find(label);
  const uint64_t number =
      start != std::string::npos ? std::strtoull(text.c_str() + start + label.size(), nullptr, 10) : 0;
  return number != 0 ? std::optional(number) : std::nullopt;
}

void writeFile(const fs::path& path, std::string_view bytes) { createFileWithContents(path, bytes); }

fs::path getStagingPath(const fs::path& path) { return path.parent_path() / ("." + path.filename().string() + ".new"); }

void writeFileAtomically(const fs::path& path, std::string_view bytes) {
  const fs::path stagingPath = getStagingPath(path);
  fs::remove(stagingPath); // writing through an existing symbolic link would modify another file
  checkSystemCall(fdatasync(createFileWithContents(stagingPath, bytes).get()), "cannot write " + path.string());
  fs::rename(stagingPath, path);
}

fs::path createTemporaryDirectory() {
  std::error_code error;
  fs::path parent = fs::temp_directory_path(error);
  if (error) { // mkdtemp then fails with a message that names the directory
    const char* tmpdirValue = std::getenv("TMPDIR");
    parent = tmpdirValue != nullptr && *tmpdirValue != '\0' ? tmpdirValue : "/tmp";
  }
  std::string name = (fs::absolute(parent) / "clreduce-XXXXXX").string();
  checkSystemCall(mkdtemp(name.data()) != nullptr ? 0 : -1,
                  "cannot create " + name + " (set TMPDIR to a writable directory)");
  return name;
}

fs::path findHelperExecutable(const std::string& name) {
  for (const char* directory : {".", "../libexec/clreduce"})
    if (const fs::path path = getExecutablePath().parent_path() / directory / name; fs::exists(path))
      return path.lexically_normal();
  throw Error(ExitCode::OracleUnavailable, "{} is missing; build or install clreduce again", name);
}

fs::path getExecutablePath() { return fs::read_symlink("/proc/self/exe"); }

} // namespace clreduce
