#include "reducer/input/captured.h"

#include "common/build_options.h"
#include "common/error.h"
#include "common/shell_words.h"
#include "oracle/include_options.h"

#include <boost/regex.hpp>

namespace clreduce {

namespace {

/// Returns the directory of the program to reduce in the capture `path`. Throws if there is none or more than one.
fs::path selectCapturedProgram(const fs::path& path, Stage lastStage) {
  if (fs::exists(path / CapturedProgram::fileName)) return path;
  if (const auto launched = lastStage == Stage::Run ? findUnfinishedLaunch(path) : std::nullopt) return *launched;
  const std::vector<fs::path> suspects = findSuspectPrograms(path);
  if (suspects.empty())
    throw Error(ExitCode::UsageError,
                "{} contains no captured program. Run clreduce capture again and check its output", path.string());
  if (suspects.size() == 1) return suspects.front();
  throw Error(ExitCode::UsageError,
              "{} programs of this capture failed. Specify one, for example: clreduce {}, or use clreduce batch",
              suspects.size(), quoteForShell(suspects.front().string()));
}

/// Returns `text` with each absolute include path made relative to the captured copies in `directory`. Also rewrites
/// macro definitions that contain a path prefix.
std::string relativizeIncludePaths(const std::string& text, const fs::path& directory) {
  static const boost::regex absolutePathPattern(
      R"((^[ \t]*#[ \t]*(?:include|define[ \t]+\w+)[ \t]*["<]?|\A-D\w+=[\\"']*)/([^"'\\>\r\n]*[^"'\\>\s]))");
  return boost::regex_replace(text, absolutePathPattern, [&](const boost::smatch& match) {
    std::error_code ignoredError;
    return fs::exists(getCapturedFilePath(directory, "/" + match.str(2)), ignoredError) ? match.str(1) + match.str(2)
                                                                                        : match.str();
  });
}

std::vector<std::string> getCapturedUnitOptions(const CapturedProgram::Unit& unit, const fs::path& directory) {
  std::vector<std::string> options;
  const auto addIncludeDirectory = [&](const fs::path& path) {
    if (fs::is_directory(path)) options.push_back(formatIncludeOption(path));
  };
  if (!unit.headerDirectory.empty()) addIncludeDirectory(directory / unit.headerDirectory);
  addIncludeDirectory(getCapturedFilePath(directory, unit.workingDirectory));
  for (const std::string& option : splitOptions(unit.options)) {
    if (isIncludeOption(option))
      addIncludeDirectory(
          getCapturedFilePath(directory, fs::path(unit.workingDirectory) / getIncludeDirectory(option)));
    else
      options.push_back(relativizeIncludePaths(option, directory));
  }
  addIncludeDirectory(getCapturedFilePath(directory, "/"));
  return options;
}

/// Returns the test case for `program`, with `extraOptions` appended. A test case has one option list, so a -D option
/// that only some units have becomes a #define in those units.
TestCase createCapturedTestCase(const CapturedProgram& program, const fs::path& directory,
                                const std::vector<std::string>& extraOptions) {
  std::vector<std::vector<std::string>> options;
  for (const CapturedProgram::Unit& unit : program.units) options.push_back(getCapturedUnitOptions(unit, directory));
  std::map<uint32_t, std::string> constants;
  for (const auto& [specId, bytes] : program.specializationConstants)
    constants[specId].assign(bytes.begin(), bytes.end());
  std::vector<std::string> commonOptions;
  std::string sources;
  for (size_t unitIndex = 0; unitIndex < options.size(); ++unitIndex) {
    sources +=
        TestCase::encodeFileStart(unitIndex == 0 ? "" : fmt::format("{}{}.cl", TestCase::linkedPrefix, unitIndex));
    std::string macros;
    for (const std::string& option : options[unitIndex]) {
      const bool isCommonOption = std::ranges::all_of(options, [&](const std::vector<std::string>& unitOptions) {
        return std::ranges::count(unitOptions, option) > 0;
      });
      if (option.starts_with("-D") && !isCommonOption)
        macros += convertOptionToDefine(option);
      else if (unitIndex == 0 || std::ranges::count(commonOptions, option) == 0)
        commonOptions.push_back(option);
    }
    const std::string source = readSource(directory / program.units[unitIndex].file, constants);
    sources += (macros.empty() ? "" : macros + "#line 1\n") +
               (isSpirv(source) ? source : relativizeIncludePaths(source, directory));
  }
  std::string text;
  for (const std::string& option : commonOptions) text += TestCase::encodeOption(option);
  for (const std::string& option : extraOptions)
    text += TestCase::encodeOption(isIncludeOption(option) ? formatIncludeOption(getIncludeDirectory(option)) : option);
  if (program.linkOptions) text += TestCase::encodeSetting("link", *program.linkOptions);
  return TestCase(text + sources);
}

std::optional<InputLaunch> readCapturedLaunch(const CapturedProgram& program, const fs::path& directory,
                                              const Settings& settings) {
  const std::string kernel = settings.run.kernel.empty() ? program.lastKernel : settings.run.kernel;
  if (!program.launches.contains(kernel)) return std::nullopt;
  const CapturedProgram::SavedLaunch& saved = program.launches.at(kernel);
  if (!saved.captureError.empty())
    throw Error(ExitCode::UsageError, "the launch of {} was not captured: {}. Specify a launch with --launch", kernel,
                saved.captureError);
  InputLaunch launch{"the captured launch", kernel, saved.geometry};
  for (Argument argument : saved.arguments) {
    argument.bytes = readFile(directory / CapturedProgram::getArgumentFile(kernel, launch.arguments.size()));
    launch.arguments.emplace_back(std::move(argument));
  }
  return launch;
}

} // namespace

bool isCapture(const fs::path& path) {
  return fs::is_directory(path) &&
         (fs::exists(path / captureMarkerFile) || fs::exists(path / CapturedProgram::fileName));
}

bool hasFailed(const CapturedProgram& program) { return program.lastCallStatus != 0; }

std::optional<fs::path> findUnfinishedLaunch(const fs::path& capture) {
  std::map<uint64_t, fs::path> directoriesByNumber;
  for (const fs::path& directory : listCapturedPrograms(capture))
    for (const CapturedProgram program = CapturedProgram::load(directory);
         const auto& [kernel, launch] : program.launches)
      if (launch.isUnfinished) directoriesByNumber.emplace(launch.sequenceNumber, directory);
  return directoriesByNumber.empty() ? std::nullopt : std::optional(directoriesByNumber.begin()->second);
}

std::vector<fs::path> findSuspectPrograms(const fs::path& capture) {
  const std::vector<fs::path> programDirectories = listCapturedPrograms(capture);
  std::vector<fs::path> unfinished;
  std::vector<fs::path> rejected;
  for (const fs::path& directory : programDirectories)
    if (const CapturedProgram program = CapturedProgram::load(directory); hasFailed(program))
      (program.lastCallStatus ? rejected : unfinished).push_back(directory);
  if (!unfinished.empty() || !rejected.empty() || programDirectories.empty())
    return unfinished.empty() ? rejected : unfinished;
  if (const auto launched = findUnfinishedLaunch(capture)) return {*launched};
  return {*std::ranges::max_element(programDirectories, std::less_equal{}, [](const fs::path& directory) {
    return fs::last_write_time(directory / CapturedProgram::fileName);
  })};
}

void applyCapturedEnvironment(const CapturedProgram& program, Settings& settings) {
  if (settings.device.empty()) settings.device = program.device;
  for (const auto& [name, value] : program.environment)
    if (isDriverVariable(name)) settings.driverEnvironment.emplace(name, value);
}

Input readCapturedInput(Settings& settings) {
  const fs::path selected = selectCapturedProgram(settings.input, settings.lastStage);
  const fs::path directory = fs::canonical(selected);
  const CapturedProgram program = CapturedProgram::load(directory);
  if (!program.isReducible())
    throw Error(ExitCode::UsageError, "{} was created from {}. {}", selected.string(),
                getInputKindName(program.inputKind),
                program.inputKind == ProgramInputKind::Spirv
                    ? "clreduce reduces one module at a time, so specify one of the linked modules"
                    : "clreduce reduces only source and SPIR-V, so disable the application's binary cache");
  applyCapturedEnvironment(program, settings);
  Input input{createCapturedTestCase(program, directory, settings.buildOptions),
              selected / program.units.front().file,
              getCapturedFilePath(directory, "/"),
              {},
              directory};
  if (settings.lastStage == Stage::Run && settings.run.launchFile.empty())
    input.launch = readCapturedLaunch(program, directory, settings);
  return input;
}

} // namespace clreduce
