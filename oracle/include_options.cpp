#include "oracle/include_options.h"

#include "common/build_options.h"
#include "common/shell_words.h"

namespace clreduce {
namespace {

constexpr std::string_view includeFlag = "-I";

} // namespace

bool isIncludeOption(std::string_view option) { return option.starts_with(includeFlag); }

fs::path getIncludeDirectory(std::string_view option) { return unquoteWord(option.substr(includeFlag.size())); }

std::string makeIncludeOption(const fs::path& directory) {
  return quoteOption(std::string(includeFlag) + directory.string());
}

std::vector<fs::path> getIncludeSearchPath(const std::vector<std::string>& options, const fs::path& workingDirectory) {
  std::vector<fs::path> directories{workingDirectory};
  for (const std::string& option : options)
    if (isIncludeOption(option)) directories.push_back(workingDirectory / getIncludeDirectory(option));
  return directories;
}

std::vector<std::string> removeIncludeOptions(std::vector<std::string> options) {
  std::erase_if(options, isIncludeOption);
  return options;
}

std::vector<std::string> mapIncludeDirectories(std::vector<std::string> options,
                                               const std::function<fs::path(const fs::path&)>& mapDirectory) {
  for (std::string& option : options)
    if (isIncludeOption(option)) option = makeIncludeOption(mapDirectory(getIncludeDirectory(option)));
  return options;
}

} // namespace clreduce
