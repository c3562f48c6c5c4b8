#include "reducer/report/tool_version.h"

#include "common/build_options.h"
#include "common/shell_words.h"

#include <boost/regex.hpp>
#include <unistd.h>

namespace clreduce {
namespace {

struct VersionQuery {
  std::string name, commandLine;

  bool operator==(const VersionQuery&) const = default;
};

/// Finds the compilers that shell text runs, and collects for each a command that prints its version.
class VersionQueryCollector {
public:
  explicit VersionQueryCollector(bool isLocal) : isLocal_(isLocal) {}

  /// Scans `text`. `isTopLevelCommand` is true for the `--command` value and false for the contents of a script, in
  /// which only known compilers are queried.
  void scanShellText(const std::string& text, bool isTopLevelCommand) {
    for (const std::vector<std::string>& words : splitShellCommands(text)) scanCommand(words, isTopLevelCommand);
  }

  std::vector<VersionQuery> queries;

private:
  void scanCommand(const std::vector<std::string>& words, bool isTopLevelCommand) {
    static const boost::regex assignmentPattern(R"([A-Za-z_]\w*=.*)");
    static const boost::regex launcherPattern(
        R"(-.*|[\d.]+[smh]?|[!{]|if|then|else|do|exec|command|env|time|timeout|nice|setarch|stdbuf|taskset|(?:ba|da)?sh)");
    static const boost::regex utilityPattern(
        R"(\[+|\}|fi|done|case|for|while|test|cd|cp|mv|rm|ln|cat|echo|printf|[ef]?grep|sed|awk|tr|od|wc|cmp|diff|head|tail|tee|kill|exit|true|false|sleep|export|set|ulimit|mkdir|touch)");
    std::string variables;
    bool isProgramExpected = true;
    for (const std::string& word : words) {
      const std::string path = unquoteWord(word);
      const std::string name = fs::path(path).filename();
      if (boost::regex_match(path, assignmentPattern)) {
        if (isProgramExpected && !path.contains('{')) variables += word + " ";
        if (!isTopLevelCommand) scanCommand(splitOptionsLeniently(path.substr(path.find('=') + 1)), false);
      } else if (std::error_code error; path.contains(' ') && !fs::exists(path, error)) {
        // The argument may be shell text, as in `sh -c '...'`.
        if (isProgramExpected) scanShellText(path, isTopLevelCommand);
      } else if (isKnownCompiler(name)) {
        return addQuery(name, variables + word);
      } else if (isProgramExpected && !boost::regex_match(name, launcherPattern)) {
        if (boost::regex_match(name, utilityPattern)) return;
        if (isTopLevelCommand) scanProgram(path, variables + word);
        isProgramExpected = false;
      }
    }
  }

  void scanProgram(const std::string& path, const std::string& invocation) {
    std::error_code error;
    const bool isScript = isLocal_ && fs::is_regular_file(path, error) && access(path.c_str(), R_OK) == 0 &&
                          readFile(path, 2).starts_with("#!");
    const std::string script = isScript ? readFile(path) : "";
    // A script that neither handles nor forwards `--version` would treat the option as a source file.
    static const boost::regex handlesVersionOptionPattern(R"(-version\b|\bexec\s[^\n]*\$\{?@)");
    const size_t initialQueryCount = queries.size();
    scanShellText(script, false);
    if (!isScript || script.contains("-version") ||
        (queries.size() == initialQueryCount && boost::regex_search(script, handlesVersionOptionPattern)))
      addQuery("", invocation);
  }

  void addQuery(const std::string& name, const std::string& invocation) {
    // Older releases of ocloc have no `--version`, and write the result of a query to a file.
    const VersionQuery query{name, invocation + (name.starts_with("ocloc")
                                                     ? " query OCL_DRIVER_VERSION && cat OCL_DRIVER_VERSION"
                                                     : " --version")};
    if (!std::ranges::contains(queries, query)) queries.push_back(query);
  }

  bool isLocal_;
};

} // namespace

bool isKnownCompiler(const std::string& fileName) {
  static const boost::regex compilerPattern(
      R"((?:(?:amd)?clang(?:\+\+)?|llc|opt|llvm-(?:spirv|link|as)|spirv-(?:opt|val|as|dis)|ocloc|ioc64|clspv|poclcc|oclgrind-kernel|ptxas|nvcc|icp?x|aoc)(?:-[\d.]+)?)");
  return boost::regex_match(fileName, compilerPattern);
}

std::vector<ToolVersion> queryToolVersions(Executor& executor, Target target) {
  constexpr Limits queryLimits{10, uint64_t{1} << 30};
  static const boost::regex versionLinePattern(R"(^[ \t]*\K[^\n]{0,200}\d\.\d(?:[^\r\n]{0,200}\S)?)");
  VersionQueryCollector collector(target.remoteCommand.empty());
  if (const auto* command = std::get_if<CommandTarget>(&target.program))
    collector.scanShellText(command->command, true);
  const auto runs = mapConcurrently(collector.queries, collector.queries.size(), [&](const VersionQuery& query) {
    return executor.execute(target.cloneWithProgram(CommandTarget{query.commandLine}), {.limits = queryLimits});
  });
  std::vector<ToolVersion> versions;
  for (size_t index = 0; index < runs.size(); ++index) {
    const ExecutionResult& run = runs[index];
    if (boost::smatch match;
        run.kind == OutcomeKind::Pass && boost::regex_search(run.output, match, versionLinePattern))
      versions.push_back({collector.queries[index].name, match.str()});
  }
  return versions;
}

} // namespace clreduce
