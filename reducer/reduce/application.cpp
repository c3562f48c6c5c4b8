#include "reducer/reduce/application.h"

#include "common/async/event_loop.h"
#include "common/build_options.h"
#include "common/temporary_directory.h"
#include "oracle/captured_program.h"
#include "oracle/client/processes.h"
#include "oracle/include_options.h"
#include "passes/frontend/included_headers.h"
#include "reducer/input/captured.h"
#include "reducer/input/resources.h"
#include "reducer/reduce/preflight.h"

#include <boost/regex.hpp>

namespace clreduce {
namespace {

/// Adds the files of untracked captured programs to the manifest of `directory`. A file belongs to the user, and is
/// skipped, if it is newer than its program.json or has a name that a capture never writes.
void trackCapturedPrograms(OutputDirectory& directory) {
  static const boost::regex captureFilePattern(
      R"(program-\d+/(?:\.new|program\.\w+|(?:\d+-)*(?:source\.cl|program\.\w+)|(?:files|launches|(?:\d+-)*headers)/.*))");
  for (const fs::path& programDirectory : listCapturedPrograms(directory.getPath())) {
    if (directory.isTracked(programDirectory.filename() / CapturedProgram::fileName)) continue;
    const auto latestWriteTime =
        fs::last_write_time(programDirectory / CapturedProgram::fileName) + std::chrono::seconds(1);
    for (const auto& entry : fs::recursive_directory_iterator(programDirectory))
      if (const std::string name = entry.path().lexically_relative(directory.getPath());
          entry.is_regular_file() && entry.last_write_time() <= latestWriteTime &&
          boost::regex_match(name, captureFilePattern))
        directory.trackExistingFile(name);
  }
  if (readFileOrEmpty(directory.getPath() / captureMarkerFile) == captureMarkerText)
    directory.trackExistingFile(captureMarkerFile);
}

void prepareCaptureDirectory(OutputDirectory& directory, bool force) {
  directory.open();
  if (!force && !listCapturedPrograms(directory.getPath()).empty())
    throw Error(ExitCode::UsageError,
                "{} contains an earlier capture. Replace it with --force, or specify a different directory with -o",
                directory.getPath().string());
  trackCapturedPrograms(directory);
  directory.requireReplaceable(captureMarkerFile);
  // A partly removed program would be mistaken for a program of the new capture.
  for (const fs::path& programDirectory : listCapturedPrograms(directory.getPath()))
    for (const std::string& name :
         {programDirectory.filename().string(), (programDirectory.filename() / CapturedProgram::fileName).string()})
      directory.requireReplaceable(name);
  directory.removeTrackedFiles();
}

/// Saves the included files whose names come from macros, by preprocessing the program in `programDirectory` as its
/// device would.
void saveComputedIncludes(Scheduler& scheduler, const fs::path& programDirectory, const Settings& settings) {
  const CapturedProgram program = CapturedProgram::load(programDirectory);
  for (const CapturedProgram::Unit& unit :
       program.inputKind == ProgramInputKind::Source ? program.units : std::vector<CapturedProgram::Unit>{}) {
    std::vector<std::string> options{formatIncludeOption(unit.workingDirectory)};
    if (!unit.headerDirectory.empty()) options.push_back(formatIncludeOption(programDirectory / unit.headerDirectory));
    for (const std::string& option : splitOptions(unit.options))
      options.push_back(isIncludeOption(option)
                            ? formatIncludeOption(fs::path(unit.workingDirectory) / getIncludeDirectory(option))
                            : option);
    Input input{TestCase(truncateAtNul(readFile(programDirectory / unit.file)), options)};
    if (!hasComputedIncludes(input.testCase)) continue;
    FrontendClient frontend(scheduler.getFrontendPool());
    try {
      Settings programSettings = settings;
      applyCapturedEnvironment(program, programSettings);
      SchedulerClient executor(scheduler);
      Preflight(programSettings, input, frontend, executor).validateInput();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): without the device, use Clang's predefined macros
    }
    const auto paths = frontend.sendRequest(input.testCase, IncludedPathsRequest{});
    if (!paths) continue; // A reduction of this program reports any missing header.
    for (const std::string& path : *paths)
      // Prefer a copy that was saved during the build, because the file may have changed since.
      if (!path.starts_with(fs::canonical(programDirectory).string()) &&
          !fs::exists(getCapturedFilePath(programDirectory, path)))
        saveIncludedFile(programDirectory, path, readFileOrEmpty(path));
  }
}

/// Sets the modification time of the files in `programDirectory` to that of program.json, because
/// `trackCapturedPrograms` skips newer files.
void resetModificationTimes(const fs::path& programDirectory) {
  const auto programWriteTime = fs::last_write_time(programDirectory / CapturedProgram::fileName);
  std::error_code ignoredError;
  for (const char* subdirectory : {"files", "launches"})
    for (const auto& entry : fs::recursive_directory_iterator(programDirectory / subdirectory, ignoredError))
      fs::last_write_time(entry, programWriteTime);
}

/// Disables the binary caches of known frameworks in `variables`. With a cached binary, the source never reaches the
/// driver.
void disableBinaryCaches(Environment& variables) {
  variables["PYOPENCL_NO_CACHE"] = "1";
  variables["OPENCV_OPENCL_CACHE_ENABLE"] = "0";
  variables["GGML_OPENCL_KERNEL_CACHE_DIR"] = "off"; // Disables the cache of llama.cpp.
  variables["SYCL_CACHE_PERSISTENT"] = "0";
}

std::string prependToEnvironmentList(const std::string& value, const char* variable) {
  const char* currentValue = std::getenv(variable);
  return currentValue != nullptr && *currentValue != 0 ? value + ":" + currentValue : value;
}

} // namespace

int runWithCaptureLibrary(const std::vector<std::string>& program, Environment variables) {
  fs::path library = findHelperExecutable("libclreduce-capture.so");
  std::optional<TemporaryDirectory> linkDirectory;
  // LD_PRELOAD and OPENCL_LAYERS do not support quoting.
  if (library.native().find_first_of(" :") != std::string::npos) {
    const fs::path link = linkDirectory.emplace().getPath() / library.filename();
    fs::create_symlink(std::exchange(library, link), link);
  }
  for (const char* name : {"OPENCL_LAYERS", "LD_PRELOAD"}) variables[name] = prependToEnvironmentList(library, name);
  // By default, AddressSanitizer aborts if another library is loaded before its runtime.
  variables["ASAN_OPTIONS"] = prependToEnvironmentList("verify_asan_link_order=0", "ASAN_OPTIONS");
  disableBinaryCaches(variables);
  return runInteractiveProgram(program, variables);
}

int captureApplication(OutputDirectory& directory, const Settings& settings, Environment variables) {
  prepareCaptureDirectory(directory, settings.force);
  variables[captureDirectoryVariable] = fs::absolute(directory.getPath());
  if (settings.capture.launchBytes > 0)
    variables[captureLaunchesVariable] = std::to_string(settings.capture.launchBytes);
  // DPC++ prefers Level Zero, whose calls do not reach the capture library.
  if (std::getenv(oneApiSelectorVariable) == nullptr) variables[oneApiSelectorVariable] = "opencl:*";
  const int status = runWithCaptureLibrary(settings.capture.program, variables);
  const DeferCancellation deferCancellation; // A pending SIGINT was intended for the application.
  Scheduler scheduler({});
  for (const fs::path& programDirectory : listCapturedPrograms(directory.getPath())) {
    CapturedProgram::finalizeLaunches(programDirectory);
    saveComputedIncludes(scheduler, programDirectory, settings);
    resetModificationTimes(programDirectory);
  }
  trackCapturedPrograms(directory);
  return status;
}

} // namespace clreduce
