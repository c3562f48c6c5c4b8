#include "reducer/report/redactor.h"

#include "common/build_options.h"
#include "common/error.h"
#include "common/shell_words.h"
#include "oracle/client/connection.h"
#include "oracle/signature/signature.h"
#include "reducer/report/privacy.h"

#include <boost/regex.hpp>
#include <unistd.h>

#include <ranges>

namespace clreduce {
namespace {

/// Temporarily replaces a known path, so that `findPrivatePaths` matches the path regardless of its characters.
constexpr const char* knownPathMarker = "/known-path";

std::string escapeForRegex(const std::string& text) {
  static const boost::regex metacharacterPattern(R"([.^$|()\[\]{}*+?\\])");
  return boost::regex_replace(text, metacharacterPattern, "\\\\$&");
}

std::string replaceWholeWord(const std::string& text, const std::string& word, const std::string& replacement) {
  constexpr size_t minWordLength = 3;
  if (word.size() < minWordLength || !text.contains(word)) return text;
  return boost::regex_replace(text, boost::regex("(?<!\\w)" + escapeForRegex(word) + "(?!\\w)"), replacement);
}

/// Returns `text` with each occurrence of `path` replaced by `knownPathMarker`.
std::string markKnownPath(const std::string& text, const std::string& path) {
  if (!text.contains(path)) return text;
  const std::string literal = escapeForRegex(path);
  if (path.starts_with('/'))
    return boost::regex_replace(text, boost::regex(R"((?:(?<![\w./-])-\w+\K|(?<![\w.-])))" + literal + R"((?![\w.-]))"),
                                knownPathMarker);
  // A relative directory such as `build` is also an English word, so it matches only next to a slash, `=` or quotes.
  const bool isUnambiguous = isCompoundIdentifier(path) || path.find_first_of(" /") != std::string::npos;
  const std::string pattern = R"((?<![\w./-])(?:\./)?)" + literal + (isUnambiguous ? R"((?![\w-]))" : "(?=/)") +
                              "|(?<==)" + literal + R"((?![\w-]))" + "|(?<=['\"])" + literal + "(?=['\"])";
  return boost::regex_replace(text, boost::regex(pattern), knownPathMarker);
}

/// Returns the end offset of the unquoted path at `range` in `text`. The path may contain spaces: it ends at a space
/// only after a file name extension or the name of an existing file. Otherwise it extends to the end of the clause.
size_t findUnquotedPathEnd(const std::string& text, PathRange range) {
  static const boost::regex extensionPattern(R"(.*\.[A-Za-z]\w{0,4}[.\d]*(?:\+0x\w+)?)");
  static const boost::regex nextWordPattern(R"( (?![-/~$])(?:\([\w ]+\)(?=[/\\])|[^\s"'`():;,|&<>\]])+)");
  for (boost::smatch match; boost::regex_search(text.begin() + static_cast<long>(range.end), text.end(), match,
                                                nextWordPattern, boost::match_continuous);
       range.end += static_cast<size_t>(match.length())) {
    const std::string path = text.substr(range.begin, range.end - range.begin);
    std::error_code error;
    const bool isFile = boost::regex_match(path, extensionPattern) || fs::is_regular_file(path, error);
    if (isFile && match.str().find_first_of("/\\") == std::string::npos) break;
  }
  return range.end;
}

/// Returns the IR string `constant` with each byte of a private path replaced by `_`. The length must not change,
/// because it is part of the type of a `c"..."` constant.
std::string overwritePathBytes(std::string constant) {
  static const boost::regex bytePattern(R"((\\0[0A])|\\[[:xdigit:]]{2}|\\\\|.)");
  const std::vector<PathRange> ranges = findPrivatePaths(constant);
  for (const PathRange range : std::views::reverse(ranges)) {
    const size_t size = findUnquotedPathEnd(constant, range) - range.begin;
    constant.replace(
        range.begin, size,
        boost::regex_replace(constant.substr(range.begin, size), bytePattern, "(?1$1:_)", boost::format_all));
  }
  return constant;
}

} // namespace

bool isCompoundIdentifier(const std::string& word) {
  static const boost::regex compoundPattern(R"([[:alnum:]]_+[[:alnum:]]|[a-z][A-Z])");
  return boost::regex_search(word, compoundPattern);
}

Redactor::Redactor(const Settings& settings, const Input& input) : inputFileName_(fs::path(input.name).filename()) {
  addKnownPath(fs::absolute(input.name).parent_path());
  addKnownPath(fs::current_path());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    for (const std::string& value : splitString(variable.substr(variable.find('=') + 1), ":"))
      if (value.starts_with('/')) addKnownPath(value);
  }
  addOptionPaths(input.testCase.getOptions());
  addOptionPaths(settings.controlOptions);
  addOptionPaths(splitOptionsLeniently(input.testCase.getLinkOptions().value_or("")));
  addOptionPaths(splitOptionsLeniently(settings.referenceOptions.value_or("")));
  for (const auto& [name, value] : settings.driverEnvironment) addOptionPaths(splitOptionsLeniently(value));
  replacePathsByVariables(settings.command, [this](const fs::path& path) {
    addKnownPath(path);
    return "";
  });
}

void Redactor::addKnownPath(std::string path) {
  while (path.ends_with('/')) path.pop_back();
  // Marking a system directory, or a parent of one, would hide the system paths below it.
  const auto isSystemSubpath = [&](const char* child) { return findPrivatePaths('"' + path + child + '"').empty(); };
  if (!path.empty() && (!path.starts_with('/') || (!isSystemSubpath("/lib/file") && !isSystemSubpath("/cuda"))))
    knownPaths_.insert(std::move(path));
}

void Redactor::addOptionPaths(const std::vector<std::string>& options) {
  const std::vector<size_t> offsets = findPathOffsets(options);
  for (size_t index = 0; index < options.size(); ++index)
    if (offsets[index] != std::string::npos) addKnownPath(unquoteWord(options[index]).substr(offsets[index]));
}

/// Returns the replacement for `path`. The file name of a library or of a compiler source file is retained, because it
/// helps maintainers locate the failure.
std::string Redactor::getPlaceholder(const fs::path& path) {
  static const boost::regex libraryPattern(R"(.*\.(?:so[.\d]*|icd)(?:\+0x\w+)?)");
  static const boost::regex sourceFilePattern(R"(.*\.(?:cpp|cc|rs))");
  const std::string fileName = path.filename();
  if (fileName.contains(' ') || fileName.contains('\\')) return "...";
  if (boost::regex_match(fileName, libraryPattern)) return ".../" + fileName;
  if (!boost::regex_match(fileName, sourceFilePattern)) return "...";
  if (std::error_code error; path.native().starts_with(knownPathMarker) || fs::exists(path, error))
    retainedFileNames_.insert(fileName);
  return ".../" + fileName;
}

std::string Redactor::redactMessage(const std::string& message) {
  std::string text = message;
  for (const std::string& path : knownPaths_) text = markKnownPath(text, path);
  std::string result;
  size_t copiedSize = 0;
  for (PathRange range : findPrivatePaths(text)) {
    if (range.end <= copiedSize) continue;
    range.begin = std::max(range.begin, copiedSize);
    if (!range.isQuoted) range.end = findUnquotedPathEnd(text, range);
    result += text.substr(copiedSize, range.begin - copiedSize) +
              getPlaceholder(text.substr(range.begin, range.end - range.begin));
    copiedSize = range.end;
  }
  result = replaceWholeWord(result + text.substr(copiedSize), inputFileName_, "kernel.cl");
  static const std::vector<Machine> machines =
      getKnownMachines(); // All connections are opened before a report is written.
  for (const Machine& machine : machines)
    result = replaceWholeWord(replaceWholeWord(result, machine.userName, "USER"), machine.hostName, "HOST");
  return result;
}

std::string Redactor::redactIr(const std::string& ir) {
  // Attribute, symbol and target names are not free-form text and must not change.
  static const boost::regex tokenPattern(
      R"((?<fixed>^(?:attributes|target) [^\n]*|[@%$]"[^"]*")|(?<!\w)c(?<constant>"[^"]*")|"[^"]*"|;[^\n]*)");
  return boost::regex_replace(ir, tokenPattern, [this](const boost::smatch& match) {
    if (match["fixed"].matched) return match.str();
    return match["constant"].matched ? "c" + overwritePathBytes(match["constant"]) : redactMessage(match.str());
  });
}

std::string Redactor::redactVariable(const std::string& value) {
  if (!value.starts_with('-')) return redactMessage(value);
  return joinStrings(redactOptions(splitOptionsLeniently(value)));
}

ExecutionResult Redactor::redactExecutionResult(ExecutionResult executionResult, std::string_view source) {
  std::string output = redactMessage(executionResult.output);
  if (output == executionResult.output) return executionResult;
  executionResult.output = std::move(output);
  // The original signature omits the start of each path, so the remainder of a path with spaces cannot be redacted
  // there.
  if (executionResult.kind != OutcomeKind::WrongResult)
    executionResult.signature = computeSignature(executionResult, source);
  return executionResult;
}

} // namespace clreduce
