// `clreduce exec`: runs a program with the workarounds that `fix` has saved.
#include "common/temporary_directory.h"
#include "reducer/fix/fix.h"
#include "reducer/reduce/application.h"

#include <sys/wait.h>

namespace clreduce {

ExitCode runWithWorkarounds(const Settings& settings) {
  constexpr int signalExitCodeBase = 128;
  const std::vector<SourceOverride> overrides = SourceOverride::load(settings.input);
  const TemporaryDirectory logDirectory;
  const fs::path logPath = logDirectory.getPath() / "log";
  const int waitStatus =
      runWithCaptureLibrary(settings.capture.program, {{sourceOverridesVariable, fs::absolute(settings.input)},
                                                       {sourceOverrideLogVariable, logPath}});
  const std::vector<std::string> seenIndices = splitString(readFileOrEmpty(logPath), "\n");
  std::vector<std::string> unusedFiles;
  for (size_t index = 0; index < overrides.size(); ++index)
    if (!std::ranges::contains(seenIndices, std::to_string(index))) unusedFiles.push_back(overrides[index].file);
  if (!unusedFiles.empty())
    fmt::print(
        stderr,
        "clreduce exec: not applied, because the program did not build the source that the workaround replaces: {}\n",
        joinStrings(unusedFiles, ", "));
  return static_cast<ExitCode>(WIFSIGNALED(waitStatus) ? signalExitCodeBase + WTERMSIG(waitStatus)
                                                       : WEXITSTATUS(waitStatus));
}

} // namespace clreduce
