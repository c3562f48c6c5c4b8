#include "reducer/store/journal.h"

#include "common/error.h"

#include <fcntl.h>
#include <sys/file.h>

namespace clreduce {

namespace {

constexpr size_t digestLength = 16;

Descriptor openFileForAppending(const fs::path& path) {
  fs::create_directories(path.parent_path());
  return Descriptor(checkSystemCall(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666),
                                    "cannot write " + path.string()));
}

} // namespace

Journal::Journal(const fs::path& path) : path_(path), file_(openFileForAppending(path)) {}

std::vector<std::string> Journal::parseLines(std::string_view bytes) {
  std::vector<std::string> lines;
  for (const std::string& line : splitString(bytes, "\n"))
    if (line.size() > digestLength && line.starts_with(computeDigest(std::string_view(line).substr(digestLength + 1))))
      lines.push_back(line.substr(digestLength + 1));
  return lines;
}

void Journal::appendLine(std::string_view line) {
  // The leading newline terminates a previous line that was truncated.
  checkSystemCall(writeAll(file_.get(), fmt::format("\n{} {}\n", computeDigest(line), line)) ? 0 : -1,
                  "cannot write " + path_.string());
}

Descriptor lockOutputDirectory(const fs::path& directory) {
  Descriptor file = openFileForAppending(directory / "state/lock");
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error(ExitCode::UsageError,
                "another run of clreduce is using {}. Wait for it to finish, or specify a different directory with -o",
                directory.string());
  return file;
}

} // namespace clreduce
