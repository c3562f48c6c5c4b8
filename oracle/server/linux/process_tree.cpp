#include "oracle/server/linux/process_tree.h"

#include "common/files.h"
#include "common/string_utils.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

namespace clreduce {
namespace {

std::vector<fs::path> listThreadDirectories(pid_t processId) {
  std::vector<fs::path> threads;
  std::error_code ignoredError;
  for (fs::directory_iterator entry(fmt::format("/proc/{}/task", processId), ignoredError), end; entry != end;
       entry.increment(ignoredError))
    threads.push_back(entry->path());
  return threads;
}

std::vector<pid_t> listDescendants() {
  std::vector<pid_t> processIds{getpid()};
  for (size_t index = 0; index < processIds.size(); ++index)
    for (const fs::path& thread : listThreadDirectories(processIds[index]))
      for (const std::string& child : splitString(readFileOrEmpty(thread / "children"), " \n"))
        processIds.push_back(std::stoi(child));
  processIds.erase(processIds.begin());
  return processIds;
}

/// Returns the fields of `directory`/stat that follow the command name, which may contain spaces. Index 0 is field 3 of
/// proc_pid_stat(5).
std::vector<std::string> readStatFields(const fs::path& directory) {
  const std::string line = readFileOrEmpty(directory / "stat");
  return splitString(line.substr(line.rfind(')') + 1), " ");
}

} // namespace

void becomeSubreaper() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

ResourceUsage measureDescendantUsage() {
  constexpr size_t stateIndex = 0;
  constexpr size_t firstCpuTimeIndex = 11; // utime, stime, cutime and cstime are consecutive
  constexpr size_t residentPagesIndex = 21;
  ResourceUsage usage;
  for (const pid_t processId : listDescendants()) {
    const std::vector<std::string> fields = readStatFields(fmt::format("/proc/{}", processId));
    if (fields.size() <= residentPagesIndex) continue;
    usage.residentBytes += std::stoull(fields[residentPagesIndex]) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    for (size_t index = firstCpuTimeIndex; index < firstCpuTimeIndex + 4; ++index)
      usage.cpuSeconds += std::stod(fields[index]) / static_cast<double>(sysconf(_SC_CLK_TCK));
    usage.isRunnable = usage.isRunnable || fields[stateIndex] == "R";
    if (usage.isRunnable) continue;
    for (const fs::path& thread : listThreadDirectories(processId))
      if (const std::vector<std::string> threadFields = readStatFields(thread);
          !threadFields.empty() && threadFields[stateIndex] == "R")
        usage.isRunnable = true;
  }
  return usage;
}

uint64_t readPeakResidentBytes(int processId) {
  return readNumberAfterLabel(fmt::format("/proc/{}/status", processId), "VmHWM:").value_or(0) * 1024;
}

void signalDescendants(int signalNumber) {
  for (const pid_t processId : listDescendants()) kill(processId, signalNumber);
}

void killDescendants() {
  // A descendant may fork while the others are being killed, so repeat until no child remains.
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    signalDescendants(SIGKILL);
    usleep(500);
  }
}

} // namespace clreduce
