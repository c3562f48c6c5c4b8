#include "oracle/includes.h"

#include "common/shell_words.h"
#include "oracle/include_options.h"

#include <boost/regex.hpp>

#include <algorithm>
#include <set>

namespace clreduce {
namespace {

/// Returns the operands of the `#include` directives in `text`, and the macro values that could be such operands.
std::vector<std::string> findPossibleHeaderNames(const std::string& text) {
  static const boost::regex directivePattern(
      R"(^[ \t]*#[ \t]*(?:include|define[ \t]+\w+)[ \t]*(?:\\\r?\n[ \t]*)?["<]?([^"<>\r\n]+?)[ \t]*(?:[">]|/[/*]|$))");
  const std::string content(stripByteOrderMark(text));
  return {boost::sregex_token_iterator(content.begin(), content.end(), directivePattern, 1), {}};
}

} // namespace

std::map<fs::path, std::string> findIncludedFiles(const std::vector<std::string>& sources,
                                                  const std::vector<std::string>& options,
                                                  const fs::path& workingDirectory) {
  std::map<fs::path, std::string> files;
  // If there is no `#include`, do not read a file only because a macro value matches its name.
  if (std::ranges::none_of(sources, [](const std::string& text) { return text.contains("include"); })) return files;
  const std::vector<fs::path> includeDirectories = getIncludeSearchPath(options, workingDirectory);
  std::vector<std::pair<fs::path, std::vector<std::string>>> pending;
  for (const std::string& text : sources) pending.emplace_back(workingDirectory, findPossibleHeaderNames(text));
  for (const std::string& option : options) {
    const std::string unquotedOption = unquoteWord(option);
    if (unquotedOption.starts_with("-D"))
      pending.emplace_back(workingDirectory,
                           findPossibleHeaderNames("#define a " + unquotedOption.substr(unquotedOption.find('=') + 1)));
  }
  for (std::set<fs::path> visitedPaths; !pending.empty();) {
    const auto [includerDirectory, names] = std::move(pending.back());
    pending.pop_back();
    std::vector<fs::path> searchPath = includeDirectories;
    searchPath.push_back(includerDirectory);
    for (const std::string& name : names) {
      for (const fs::path& directory : searchPath) {
        const fs::path path = directory / name;
        std::error_code ignoredError;
        if (fs::is_regular_file(path, ignoredError) && fs::file_size(path) <= maxSourceFileBytes &&
            visitedPaths.insert(path.lexically_normal()).second)
          pending.emplace_back(path.parent_path(), findPossibleHeaderNames(files[path] = readFileOrEmpty(path)));
      }
    }
  }
  return files;
}

bool containsComputedInclude(const std::string& text) {
  static const boost::regex directivePattern(R"(#[ \t]*include[ \t]+[\w\\])");
  return boost::regex_search(text, directivePattern);
}

} // namespace clreduce
