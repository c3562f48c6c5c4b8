#include "reducer/input/input.h"

#include "common/build_options.h"
#include "common/error.h"
#include "common/shell_words.h"
#include "common/sim.h"
#include "oracle/command_line.h"
#include "oracle/include_options.h"
#include "oracle/includes.h"
#include "passes/frontend/language.h"
#include "passes/spirv/formats.h"
#include "reducer/input/captured.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/regex.hpp>

#include <algorithm>

namespace clreduce {

namespace {

std::string readFileWithSizeLimit(const fs::path& path, size_t maxBytes) {
  if (fs::is_directory(path))
    throw Error(ExitCode::UsageError, "{0} is a directory. Specify a kernel file in it, or use: clreduce batch {0}",
                quoteForShell(path.string()));
  std::string bytes = readFile(path == "-" ? "/dev/stdin" : path, maxBytes + 1);
  if (bytes.size() > maxBytes)
    throw Error(ExitCode::UsageError, "{} is larger than the limit of {} MiB. Reduce its size manually first",
                path.string(), maxBytes >> 20);
  return bytes;
}

void requireSourceText(const std::string& name, std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    throw Error(ExitCode::UsageError,
                "{} is UTF-16, which OpenCL compilers do not read. Convert it with: iconv -f UTF-16 -t UTF-8", name);
  if (bytes.contains('\0'))
    throw Error(ExitCode::UsageError, "{} is a binary file. Specify the OpenCL C source file", name);
  if (stripByteOrderMark(bytes).find_first_not_of(" \t\r\n") == std::string_view::npos)
    throw Error(ExitCode::UsageError, "{} is empty. Specify the source file of the failing kernel", name);
}

/// Throws if `input` nests brackets too deeply or is host code. `name` identifies it in the error message.
void validateSourceTokens(const std::string& name, const TestCase& input) {
  // A higher limit risks a stack overflow in recursive parsers, and a lower one rejects valid generated kernels.
  constexpr int maxBracketDepth = 2000;
  int depth = 0;
  bool callsOpenCl = false;
  bool hasKernel = false;
  for (uint32_t tokenIndex = 0; tokenIndex < input.getTokenCount(); ++tokenIndex) {
    const std::string_view tokenText = input.getSpelling(tokenIndex);
    if (tokenText == "(" || tokenText == "[" || tokenText == "{") ++depth;
    if (tokenText == ")" || tokenText == "]" || tokenText == "}") depth = std::max(depth - 1, 0);
    if (depth > maxBracketDepth)
      throw Error(ExitCode::UsageError,
                  "{} nests brackets deeper than the limit of {}. Remove the deeply nested code first", name,
                  maxBracketDepth);
    callsOpenCl = callsOpenCl || tokenText == "clBuildProgram" || tokenText == "clCreateProgramWithSource" ||
                  tokenText == "pyopencl" || (tokenText == "cl" && input.getSpelling(tokenIndex + 1).starts_with(':'));
    hasKernel =
        hasKernel || (tokenText.ends_with("kernel") && input.getSpelling(tokenIndex + 1) == "void" && !callsOpenCl);
  }
  if (callsOpenCl && !hasKernel)
    throw Error(ExitCode::UsageError, "{} is host code. Capture its kernels with: clreduce capture -- PROGRAM", name);
}

/// Returns the build options for `source` from NAME.options, or from the last build in a dump of Intel's Intercept
/// Layer.
std::vector<std::string> readOptionsFile(const fs::path& source) {
  static const boost::regex dumpNamePattern(R"((CLI_(?:\d+_)?[[:xdigit:]]+_)source\.cl)");
  fs::path file = fs::path(source).replace_extension(".options");
  const std::string name = source.filename();
  if (boost::smatch match; !fs::exists(file) && boost::regex_match(name, match, dumpNamePattern)) {
    for (const fs::path& sibling : std::set<fs::path>(fs::directory_iterator(fs::absolute(source).parent_path()), {}))
      if (const std::string siblingName = sibling.filename(); siblingName.starts_with(match.str(1)) &&
                                                              siblingName.ends_with("_options.txt") &&
                                                              !siblingName.ends_with("link_options.txt"))
        file = sibling;
  }
  const std::string text = file != source ? readFileOrEmpty(file) : "";
  static const boost::regex commentOrContinuation(
      R"(("(?:\\.|[^"\\\n])*"|'[^'\n]*')|(?<!\S)(?:#|//)[^\n]*|\\[ \t]*\r?\n)");
  return splitOptions(boost::regex_replace(std::string(stripByteOrderMark(truncateAtNul(text))), commentOrContinuation,
                                           "(?1$1: )", boost::format_all));
}

/// Returns `mainUnit` with the link options from NAME.link and the linked sources in the directory of `path`. This is
/// the layout in which clreduce saves a test case with several units.
TestCase addLinkedSources(const TestCase& mainUnit, const fs::path& path) {
  std::string text =
      mainUnit
          .addSettings(TestCase::encodeSetting(
              "link", joinStrings(splitOptions(truncateAtNul(readFile(fs::path(path).replace_extension(".link")))))))
          .getText();
  for (const fs::path& sibling : std::set<fs::path>(fs::directory_iterator(fs::absolute(path).parent_path()), {}))
    if (const std::string name = sibling.filename(); name.starts_with(TestCase::linkedPrefix))
      text += TestCase::encodeFileStart(name) + truncateAtNul(readFile(sibling));
  return TestCase(text);
}

/// Sets `input.launch` from the .sim file at `path`, and returns the path of its program. That path is relative to the
/// .sim file if such a file exists, and otherwise to the working directory, as in Oclgrind.
fs::path readSimFile(const fs::path& path, Input& input) {
  try {
    SimFile file = SimFile::parse(readFileWithSizeLimit(path, 8 * maxSourceFileBytes));
    input.launch = {path,
                    file.kernel,
                    file.geometry,
                    {std::move_iterator(file.arguments.begin()), std::move_iterator(file.arguments.end())}};
    return fs::exists(path.parent_path() / file.program) ? path.parent_path() / file.program : fs::path(file.program);
  } catch (const Error& error) {
    throw Error(ExitCode::UsageError, "{} is not a valid launch file: {}", path.string(), error.what());
  }
}

/// Returns the launch that the first line of a CLSmith `source` specifies, or std::nullopt if it specifies none.
std::optional<InputLaunch> parseClsmithLaunch(const std::string& source) {
  static const boost::regex sizesPattern(R"(\A//.*-g (\d+),(\d+),(\d+) -l (\d+),(\d+),(\d+))");
  const std::string line(stripByteOrderMark(source.substr(0, std::min<size_t>(source.find('\n'), 1000))));
  boost::smatch match;
  if (!boost::regex_search(line, match, sizesPattern)) return std::nullopt;
  return InputLaunch{"CLSmith's first line",
                     "entry",
                     parseGeometry(std::vector<std::string>(match.begin() + 1, match.end())),
                     {},
                     true};
}

void rejectSourceOnlyOptions(const Settings& settings) {
  const auto throwRequiresSource = [](std::string_view feature, std::string_view advice) {
    throw Error(ExitCode::UsageError, "{} requires OpenCL C source, but the input is SPIR-V. {}", feature, advice);
  };
  if (settings.action == Settings::Action::Fix) throwRequiresSource("fix", "Omit `fix` to reduce the module");
  if (settings.lastStage == Stage::Run)
    throwRequiresSource(settings.failureKinds.contains(OutcomeKind::WrongResult) ? "--until wrong" : "running a kernel",
                        "A module can be reduced only for failures before the run stage");
  if (!settings.keptDeclarations.empty()) throwRequiresSource("--keep", "Omit --keep");
}

} // namespace

std::string getLowercaseExtension(const fs::path& file) { return boost::to_lower_copy(file.extension().string()); }

std::string formatIncludeOption(const fs::path& directory) {
  return makeIncludeOption(fs::weakly_canonical(fs::absolute(directory)));
}

std::string readSource(const fs::path& path, const std::map<uint32_t, std::string>& constants) {
  std::string source = readFileWithSizeLimit(path, maxSourceFileBytes);
  const std::string name = path == "-" ? "the standard input" : path.string();
  if (spirv::isModuleFile(source)) return spirv::importModule(source, name, constants);
  if (getLowercaseExtension(path) == ".spv" || getLowercaseExtension(path) == ".spvasm")
    throw Error(ExitCode::UsageError, "{} has no SPIR-V header. Check that the file is not truncated", name);
  source.erase(source.find_last_not_of('\0') + 1); // A dump of a C string includes the NUL terminator.
  requireSourceText(name, source);
  return source;
}

TestCase readTestCaseFile(const fs::path& path, std::vector<std::string> options) {
  const std::string source = readSource(path);
  for (std::string& option : options)
    if (isIncludeOption(option)) option = formatIncludeOption(fs::current_path() / getIncludeDirectory(option));
  TestCase input(source, options);
  validateSourceTokens(path.string(), input);
  for (uint32_t tokenIndex = 0; tokenIndex + 1 < input.getTokenCount(); ++tokenIndex) {
    if (input.getSpelling(tokenIndex) != "#" || input.getSpelling(tokenIndex + 1) != "include") continue;
    // An offline compiler searches the source's directory, and a driver searches the working directory.
    options.insert(options.begin(), formatIncludeOption(fs::absolute(path).parent_path()));
    if (std::ranges::find(options, formatIncludeOption(".")) == options.end())
      options.push_back(formatIncludeOption("."));
    return {source, options};
  }
  return input;
}

Input readInput(Settings& settings) {
  Input input;
  fs::path path = settings.input;
  if (isCapture(path)) {
    input = readCapturedInput(settings);
  } else {
    if (getLowercaseExtension(path) == ".sim") {
      path = readSimFile(path, input);
      if (!settings.hasExplicitStage) settings.lastStage = Stage::Run;
    }
    std::vector<std::string> options = readOptionsFile(path);
    options.insert(options.end(), settings.buildOptions.begin(), settings.buildOptions.end());
    const bool hasStandardOption = (joinStrings(options) + settings.command).contains("-cl-std=");
    if (getLowercaseExtension(path) == ".clcpp" && !hasStandardOption)
      options.emplace_back("-cl-std=CLC++"); // Clang's default language for a .clcpp file.
    input.testCase = readTestCaseFile(path, options);
    if (path.extension() != ".link" && fs::exists(fs::path(path).replace_extension(".link")))
      input.testCase = addLinkedSources(input.testCase, path);
    input.name = path == "-" ? "stdin" : path.string();
    if (!input.launch && settings.lastStage == Stage::Run)
      input.launch = parseClsmithLaunch(input.testCase.getMainSource());
  }
  const Language& language = input.testCase.getLanguage();
  if (!language.isSourceCode) rejectSourceOnlyOptions(settings);
  if (!settings.script.first.empty() && settings.script.second.empty()) {
    fs::path name =
        settings.input == "-" ? getKernelFileName(input.testCase.getMainSource()) : settings.input.filename().string();
    settings.script.second = language.isSourceCode ? name : name.replace_extension(language.fileExtension);
  }
  if (!settings.run.launchFile.empty()) readSimFile(settings.run.launchFile, input);
  if (settings.lastStage < Stage::Build && !input.testCase.getLinkOptions())
    input.testCase = input.testCase.addSettings(TestCase::encodeSetting("link", ""));
  if (settings.usesCommandOrScript() && (settings.lastStage == Stage::Run || input.testCase.getUnits().size() > 1))
    throw Error(ExitCode::UsageError, "only a device can run a kernel or link sources. Use --device");
  if (settings.lastStage == Stage::Run && input.testCase.getLinkOptions().value_or("").contains("-create-library"))
    throw Error(ExitCode::UsageError,
                "a library has no kernel to launch. Remove -create-library from the link options");
  return input;
}

std::set<fs::path> collectInputFiles(const Settings& settings, const Input& input) {
  std::set<fs::path> files = findReferencedFiles(settings.command);
  files.insert({settings.input, settings.run.launchFile, settings.script.first, input.name});
  for (const char* extension : {".options", ".link"}) files.insert(fs::path(input.name).replace_extension(extension));
  for (const SourceFile& linked : input.testCase.getLinkedSources())
    files.insert(fs::path(input.name).replace_filename(linked.name));
  for (const auto& [path, text] : findIncludedFiles({input.testCase.getMainSource()}, input.testCase.getOptions(), "."))
    files.insert(path);
  return files;
}

} // namespace clreduce
