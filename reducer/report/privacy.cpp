#include "reducer/report/privacy.h"

#include "common/build_options.h"
#include "common/shell_words.h"
#include "common/string_utils.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/regex.hpp>

#include <algorithm>

namespace clreduce {
namespace {

/// Regular expressions for the options whose operand is a path. The operand of a joined option may follow it without a
/// separator, as in `-Iinclude`.
constexpr const char* joinedPathOptions = "-(?:I(?!(?i:nf|nfinity)\\b)|[LB]|isystem|iquote|idirafter|isysroot|imacros)";
constexpr const char* separatePathOptions = R"(--?include[\w-]*|--?(?:[a-z][\w-]*)?(?:dir|directory|path|root))";

/// Returns true if `path` is in a directory that only packages write to. /usr/local, /usr/src and /usr/share do not
/// qualify, because they also contain users' projects.
bool isSystemPath(const std::string& path) {
  static const boost::regex systemPathPattern(
      R"((?:/usr)?/(?:s?bin|lib(?:32|64|exec)?)/.*|/usr/include(?:/.*)?|/dev/(?:null|std\w+|dri/.*))"
      R"(|/etc/OpenCL/.*|/proc/self/.*|(?:/opt|/usr/local)/(?:rocm|intel|amdgpu|cuda|nvidia)[-\d.]*(?:/.*)?)");
  return boost::regex_match(path, systemPathPattern) && !path.contains("/home/") &&
         boost::regex_match(fs::path(path).lexically_normal().string(), systemPathPattern);
}

bool isPrivatePath(const std::string& path) {
  return path.find_first_not_of("./") != std::string::npos && !isSystemPath(path);
}

/// Appends to `ranges` capture group 1 of each match of `pattern` in `text`, if the group is a private path that
/// overlaps no existing range.
void appendPathMatches(const std::string& text, const boost::regex& pattern, std::vector<PathRange>& ranges) {
  const size_t initialRangeCount = ranges.size();
  auto position = text.begin();
  for (boost::smatch match;
       boost::regex_search(position, text.end(), match, pattern, boost::match_default, text.begin());) {
    const auto begin = static_cast<size_t>(match[1].first - text.begin());
    const auto end = static_cast<size_t>(match[1].second - text.begin());
    const auto overlaps = [&](const PathRange& other) { return begin < other.end && other.begin < end; };
    const bool isQuoted =
        begin > 0 && end < text.size() && text[begin - 1] == text[end] && std::string_view("\"'").contains(text[end]);
    const bool isNew = isPrivatePath(match[1]) &&
                       std::none_of(ranges.begin(), ranges.begin() + static_cast<long>(initialRangeCount), overlaps);
    if (isNew) ranges.push_back({begin, end, isQuoted});
    // A quoted command that starts with a system path may have private paths among its arguments.
    position = !isNew && isQuoted ? std::find(match[1].first, match[1].second, ' ') : match[0].second;
  }
}

/// Appends to `ranges` the relative paths in `commandLine` that only shell syntax or the file system identifies as
/// paths: an operand of `cd`, an output file with a directory component, and a subdirectory of the working directory
/// that follows an unknown option.
void appendCommandPaths(const std::string& commandLine, std::vector<PathRange>& ranges) {
  static const boost::regex destinationPattern(
      R"((?:(?<![\w/.-])cd\s+|(?:\s-o|>)\s*(?=[^\s;&|]*/))['"]?([^\s"'$;&|<>()-][^\s"'$;&|<>()]*))");
  static const boost::regex operandPattern(
      R"re((?<!\S)(?!-(?:x|o|target|triple|device)\s)-[\w-]+(?:=|\s+)(?|"([^"$-][^"$]*)"|'([^'-][^']*)'|([^\s"'$;&|<>()-][^\s"'$;&|<>()]*)))re");
  appendPathMatches(commandLine, destinationPattern, ranges);
  std::vector<PathRange> candidates = ranges;
  appendPathMatches(commandLine, operandPattern, candidates);
  for (size_t index = ranges.size(); index < candidates.size(); ++index) {
    const fs::path path = commandLine.substr(candidates[index].begin, candidates[index].end - candidates[index].begin);
    if (std::error_code error; fs::is_directory(*path.begin(), error)) ranges.push_back(candidates[index]);
  }
  std::ranges::sort(ranges, {}, &PathRange::begin);
}

/// Returns the offset at which a private path starts in `option`, or `std::string::npos`. `previousOption` determines
/// whether `option` is the operand of a path option.
size_t findPathOffset(const std::string& option, const std::string& previousOption) {
  static const boost::regex takesPathPattern(std::string(joinedPathOptions) + "|" + separatePathOptions);
  static const boost::regex flagPattern(std::string(R"(\A(?:)") + joinedPathOptions +
                                        "(?=.)|(?:" + separatePathOptions + R"()=|(?:-[\w-]*[=,]?|@|)(?=.*[/\\])))");
  static const boost::regex definitionPattern(R"(\A-D\w+="?(?=~?/))");
  if (!option.starts_with('-') && boost::regex_match(previousOption, takesPathPattern))
    return isPrivatePath(option) ? 0 : std::string::npos;
  boost::smatch match;
  if (!boost::regex_search(option, match, option.starts_with("-D") ? definitionPattern : flagPattern) ||
      !isPrivatePath(match.suffix()))
    return std::string::npos;
  return static_cast<size_t>(match.length());
}

} // namespace

std::vector<PathRange> findPrivatePaths(const std::string& text) {
  static const std::string pathOption =
      std::string("(?:") + joinedPathOptions + "[ ]*|(?:" + separatePathOptions + ")(?:=|[ ]+))";
  static const boost::regex operandPattern(
      "(?|(?<=[\"'])" + pathOption +
      R"(((?:[^\s"'$\\-]|(?<! )-| (?![-$]))+)(?<! )(?=["']))" + // Matches a path quoted with its option.
      R"(|(?<![\w/.-]))" + pathOption +
      R"re((?|"([^"$\n]+)"|'([^'\n]+)'|(?!-)((?:\\ |[^\s"'`$;&|<>()\\])+)(?!\\\w))))re");
  static const std::string pathRoot = R"((?:~[\w.]*|\$HOME|\$\{HOME\})?/)";
  static const std::string pathSuffix = R"((?:\\ |[^\s"'`():;,|&<>\]])*)";
  static const std::string pathComponent = R"([\w.+@~\x80-\xff-]+)";
  static const boost::regex pathPattern(
      "(?|'(" + pathRoot + "[^'\\n]+)'|\"(" + pathRoot + "[^\"\\n]+)\"" + // Matches a quoted path.
      R"(|(?:(?<![\w/.-])-{1,2}[a-zA-Z][\w-]*|(?<=file://)|(?<![\w.)}/*\]])))" + "(" + pathRoot + pathComponent +
      pathSuffix + ")" + // Matches an absolute path, also after a flag.
      R"(|(?<![\w/])(\b[A-Za-z]:\\[^\s"']+|\.\.?/)" + pathComponent + "/" +
      pathSuffix + // Matches Windows and relative paths.
      "|(?!-)(?:" + pathComponent + "/)+" + pathComponent +
      R"(\.(?:h|hpp|cl|c|cpp|(?![xyzwrgba]+\b|odd|even)[a-z]{3,5})\b)))");
  std::vector<PathRange> ranges;
  appendPathMatches(text, operandPattern, ranges);
  appendPathMatches(text, pathPattern, ranges);
  std::ranges::sort(ranges, {}, &PathRange::begin);
  return ranges;
}

std::string replacePathsByVariables(const std::string& commandLine,
                                    const std::function<std::string(const fs::path&)>& getVariable) {
  std::vector<PathRange> ranges = findPrivatePaths(commandLine);
  appendCommandPaths(commandLine, ranges);
  std::string result;
  size_t copiedSize = 0;
  for (auto [begin, end, isQuoted] : ranges) {
    const std::string variable =
        getVariable(boost::replace_all_copy(commandLine.substr(begin, end - begin), "\\ ", " "));
    if (isQuoted && findOpenQuote(commandLine.substr(0, begin - 1)) == 0) --begin, ++end;
    const char quote = findOpenQuote(commandLine.substr(0, begin));
    const std::string reference = quote == '"' ? "${" + variable + "}" : "\"$" + variable + '"';
    result += commandLine.substr(copiedSize, begin - copiedSize) + (quote == '\'' ? "'" + reference + "'" : reference);
    copiedSize = end;
  }
  return result + commandLine.substr(copiedSize);
}

std::vector<size_t> findPathOffsets(const std::vector<std::string>& options) {
  std::vector<size_t> offsets;
  for (size_t index = 0; index < options.size(); ++index)
    offsets.push_back(findPathOffset(unquoteWord(options[index]), index > 0 ? options[index - 1] : ""));
  return offsets;
}

std::vector<std::string> redactOptions(std::vector<std::string> options) {
  const std::vector<size_t> offsets = findPathOffsets(options);
  for (size_t index = 0; index < options.size(); ++index)
    if (offsets[index] != std::string::npos)
      options[index] = quoteOption(unquoteWord(options[index]).substr(0, offsets[index]) + "/path");
  return options;
}

std::string redactOptionText(const std::string& options) { return joinStrings(redactOptions(splitOptions(options))); }

} // namespace clreduce
