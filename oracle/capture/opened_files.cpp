#undef _FORTIFY_SOURCE // the fortified headers define open() inline

#include "oracle/capture/opened_files.h"

#include "common/build_options.h"
#include "oracle/capture/layer.h"
#include "oracle/include_options.h"
#include "oracle/interposition.h"

#include <unistd.h>

#include <atomic>
#include <cstdarg>

namespace clreduce::layer {
namespace {

/// The ID of the process that is saving opened files, or 0. A forked child must not lock the state mutex, because
/// another thread may have held it at the fork.
std::atomic<pid_t> savingProcessId = 0;

/// Returns the include directories of the active builds, by program directory. The map is never destroyed, since `open`
/// is called during exit.
std::map<fs::path, std::vector<fs::path>>& getSearchPathsByProgram() {
  static auto& instance = *new std::map<fs::path, std::vector<fs::path>>;
  return instance;
}

bool isBelowDirectory(const fs::path& file, const fs::path& directory) {
  const fs::path relativePath = file.lexically_normal().lexically_relative(directory.lexically_normal());
  return directory != directory.root_path() && !relativePath.empty() && *relativePath.begin() != "..";
}

void saveOpenedFile(const char* name) {
  if (savingProcessId == 0 || isLockHeld || savingProcessId != getpid()) return;
  runWithStateLock([&] {
    const fs::path path = fs::absolute(name);
    for (const auto& [programDirectory, directories] : getSearchPathsByProgram()) {
      const auto containsFile = [&](const fs::path& directory) { return isBelowDirectory(path, directory); };
      std::error_code ignored;
      if (std::ranges::none_of(directories, containsFile) ||
          fs::exists(getCapturedFilePath(programDirectory, path), ignored) || !fs::is_regular_file(path, ignored) ||
          fs::file_size(path, ignored) > maxSourceFileBytes)
        continue;
      if (const std::string text = readFileOrEmpty(path); !text.contains('\0'))
        saveIncludedFile(programDirectory, path, text);
    }
  });
}

int openAndSaveFile(OpenFunction* nextOpen, const char* name, int flags, va_list variadicArguments) {
  const int descriptor = nextOpen(name, flags, hasOpenMode(flags) ? va_arg(variadicArguments, unsigned) : 0);
  if (descriptor >= 0 && (flags & O_ACCMODE) == O_RDONLY) saveOpenedFile(name);
  return descriptor;
}

} // namespace

void startSavingOpenedFiles(const fs::path& programDirectory, const CapturedProgram::Unit& unit) {
  getSearchPathsByProgram()[programDirectory] = getIncludeSearchPath(splitOptions(unit.options), unit.workingDirectory);
  savingProcessId = getpid();
}

void stopSavingOpenedFiles(const fs::path& programDirectory) {
  getSearchPathsByProgram().erase(programDirectory);
  if (getSearchPathsByProgram().empty()) savingProcessId = 0;
}

} // namespace clreduce::layer

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these functions interpose on libc
extern "C" int open(const char* name, int flags, ...) {
  static auto* const nextOpen = clreduce::findNextDefinition<clreduce::OpenFunction>("open");
  va_list variadicArguments;
  va_start(variadicArguments, flags);
  const int descriptor = clreduce::layer::openAndSaveFile(nextOpen, name, flags, variadicArguments);
  va_end(variadicArguments);
  return descriptor;
}

extern "C" int open64(const char* name, int flags, ...) {
  static auto* const nextOpen = clreduce::findNextDefinition<clreduce::OpenFunction>("open64");
  va_list variadicArguments;
  va_start(variadicArguments, flags);
  const int descriptor = clreduce::layer::openAndSaveFile(nextOpen, name, flags, variadicArguments);
  va_end(variadicArguments);
  return descriptor;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
