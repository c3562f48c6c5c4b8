#include "oracle/command_line.h"

#include "common/shell_words.h"
#include "common/string_utils.h"
#include "oracle/drivers.h"

#include <boost/regex.hpp>
#include <fmt/format.h>

#include <set>

namespace clreduce {
namespace {

/// Returns the shell text that expands the special parameter `parameter` inside the quote `openQuote` (0 if unquoted).
/// The expansion is one word, except that an unquoted `@` yields one word per option.
std::string formatParameterExpansion(char parameter, char openQuote) {
  std::string singleWordExpansion = std::string("${") + (parameter == '@' ? '*' : parameter) + "}";
  if (openQuote == '"') return singleWordExpansion;
  return openQuote == '\'' ? "'\"" + singleWordExpansion + "\"'" : std::string("\"$") + parameter + '"';
}

/// Returns `command` without the quiet flag of `compiler`, and with `{options}` in the value of its options flag.
std::string adaptCommandToCompiler(const Vendor::OfflineCompiler& compiler, const std::string& command) {
  const std::string programPattern = fmt::format(R"(\b{}(?:-[\d.]+)?['"]?\s[^;&|]*?)", compiler.program);
  std::string verboseCommand = boost::regex_replace(
      command, boost::regex(fmt::format(R"({}\K {}(?![\w-]))", programPattern, compiler.quietFlag)), "");
  if (command.contains("{options}")) return verboseCommand;
  const boost::regex optionsFlagPattern(fmt::format(R"(\s{}\s+\K)", compiler.optionsFlag));
  if (boost::regex_search(command, optionsFlagPattern))
    return boost::regex_replace(verboseCommand, optionsFlagPattern, "\"{options} \"");
  return boost::regex_replace(verboseCommand, boost::regex(programPattern + R"(\{\}['"]?\K)"),
                              fmt::format(" {} \"{{options}}\"", compiler.optionsFlag));
}

/// A word of a command, after quote removal.
struct CommandWord {
  ShellToken token;
  std::string value;
  bool isOutputFile = false; ///< True if the word follows `-o` or an output redirection.
};

std::vector<CommandWord> getCommandWords(std::string_view text) {
  std::vector<CommandWord> words;
  bool expectsOutputFile = false;
  for (const ShellToken& token : tokenizeShellText(text)) {
    if (token.kind == ShellToken::Kind::Word) words.push_back({token, unquoteWord(token.text), expectsOutputFile});
    expectsOutputFile = token.text == "-o" || (token.kind == ShellToken::Kind::Redirection && token.text.contains('>'));
  }
  return words;
}

/// Returns true if `name` is the relative path of a file below `directory` that is within the size limit for copying.
bool isCopyableFile(const fs::path& directory, const std::string& name) {
  std::error_code ignoredError;
  return !name.starts_with('/') && !name.starts_with("..") && fs::is_regular_file(directory / name, ignoredError) &&
         fs::file_size(directory / name) <= maxSourceFileBytes;
}

/// Returns the canonical path of the file `name`, which is searched in the working directory and then on the PATH.
std::optional<fs::path> findFileOrProgram(const std::string& name) {
  const char* searchPath = std::getenv("PATH");
  for (const fs::path directory : splitString(std::string(".:") + (searchPath != nullptr ? searchPath : ""), ":"))
    if (std::error_code ignoredError; fs::is_regular_file(directory / name, ignoredError))
      return fs::canonical(directory / name);
  return std::nullopt;
}

} // namespace

std::string makePathsAbsolute(const std::string& command, const fs::path& userDirectory) {
  // Output paths stay relative to the scratch directory, even if `userDirectory` has files with the same names.
  std::set<std::string> outputFiles;
  std::string result;
  size_t copiedSize = 0;
  for (const auto& [token, path, isOutputFile] : getCommandWords(command)) {
    if (isOutputFile) outputFiles.insert(path);
    const bool isRelativePath = path.find_first_of("./") != std::string::npos && !path.starts_with('/');
    std::error_code ignoredError;
    if (!isRelativePath || outputFiles.contains(path) || !fs::is_regular_file(userDirectory / path, ignoredError))
      continue;
    result += command.substr(copiedSize, token.offset - copiedSize) + quoteForShell((userDirectory / path).string());
    copiedSize = token.offset + token.text.size();
  }
  return result + command.substr(copiedSize);
}

std::map<std::string, std::string> findScriptInputFiles(const std::string& script, const fs::path& directory) {
  std::map<std::string, std::string> files;
  std::set<std::string> outputFiles;
  for (std::vector<std::string> pendingScripts{script}; !pendingScripts.empty();) {
    const std::string text = std::move(pendingScripts.back());
    pendingScripts.pop_back();
    for (const CommandWord& word : getCommandWords(text)) {
      const std::string name = fs::path(word.value.substr(word.value.find_last_of("=@") + 1)).lexically_normal();
      if (word.isOutputFile) outputFiles.insert(name);
      if (outputFiles.contains(name) || !isCopyableFile(directory, name)) continue;
      const bool isNew = files.emplace(name, directory / name).second;
      if (isNew && isScriptFile(directory / name)) pendingScripts.push_back(readFile(directory / name));
    }
  }
  return files;
}

bool isScriptFile(const fs::path& path) { return readFile(path, 2).starts_with("#!"); }

std::string buildShellCommand(std::string_view command) {
  constexpr std::string_view filePlaceholder = "{}";
  constexpr std::string_view optionsPlaceholder = "{options}";
  std::string adaptedCommand(command.substr(0, command.find_last_not_of(" \t\n;") + 1));
  if (const auto& compiler = findVendorByCommand(adaptedCommand).offlineCompiler; !compiler.program.empty())
    adaptedCommand = adaptCommandToCompiler(compiler, adaptedCommand);
  // Pass the build options to Clang, not to a later command that processes its output.
  static const boost::regex afterClangInput(
      R"(\bclang[\w.+-]*['"]?\s[^;&|]*?\{\}['"]?\K(?=(?:\s[^;&|]*)?(?:[;|]|&&)))");
  if (!adaptedCommand.contains(optionsPlaceholder))
    adaptedCommand = boost::regex_replace(adaptedCommand, afterClangInput, " {options}");
  std::string text;
  ShellQuoteState quoteState;
  for (std::string_view remainder = adaptedCommand; !remainder.empty();) {
    if (!quoteState.isEscaped && remainder.starts_with(filePlaceholder)) {
      text += formatParameterExpansion('0', quoteState.openQuote);
      remainder.remove_prefix(filePlaceholder.size());
    } else if (!quoteState.isEscaped && remainder.starts_with(optionsPlaceholder)) {
      text += formatParameterExpansion('@', quoteState.openQuote);
      remainder.remove_prefix(optionsPlaceholder.size());
    } else {
      quoteState.consumeCharacter(remainder.front());
      text += remainder.front();
      remainder.remove_prefix(1);
    }
  }
  return !adaptedCommand.contains(optionsPlaceholder) ? text + " \"$@\"" : text;
}

std::set<fs::path> findReferencedFiles(const std::string& command) {
  std::set<fs::path> files;
  for (const ShellToken& token : tokenizeShellText(command)) {
    // A comment may name the interpreter, as in `#!/usr/bin/env python3`.
    if (token.kind == ShellToken::Kind::Comment)
      files.merge(findReferencedFiles(joinStrings(splitString(token.text, "#"))));
    if (token.kind != ShellToken::Kind::Word) continue;
    const std::string word = unquoteWord(token.text);
    std::vector<std::string> names = splitString(word, "=");
    if (word.contains('=')) names.push_back(word);
    for (const std::string& name : names)
      if (const auto path = findFileOrProgram(name)) files.insert(*path);
    const bool mayBeNestedCommand = word.find_first_of(" \n") != std::string::npos && word.size() < command.size();
    if (mayBeNestedCommand) files.merge(findReferencedFiles(word)); // An example is the operand of `sh -c`.
  }
  return files;
}

} // namespace clreduce
