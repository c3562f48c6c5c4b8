#include "reducer/fix/patched_input.h"

#include "oracle/include_options.h"
#include "reducer/fix/option_changes.h"
#include "reducer/fix/patch_builder.h"

#include <boost/algorithm/string/replace.hpp>

namespace clreduce {

PatchedInput::PatchedInput(Input captured, const ChangedFiles& files, const std::vector<std::string>& programArguments)
    : input(std::move(captured)), unpatched(input.testCase) {
  // A change for the same path takes precedence, because two files with equal contents may have different changes.
  const auto findChanges = [&](const std::string& name, std::string_view contents) {
    ChangedFiles matchingFiles;
    const auto hasContents = [&](const auto& file) { return file.second.before == contents; };
    const auto firstMatch = std::ranges::find_if(files, hasContents);
    if (firstMatch == files.end()) return matchingFiles;
    for (const fs::path& path : findSourceFiles(input, name, programArguments))
      matchingFiles[path] = files.contains(path) ? files.at(path) : firstMatch->second;
    return matchingFiles;
  };
  std::map<std::string, std::string> sources;
  for (const TestCase::Part& unit : unpatched.getUnits())
    if (ChangedFiles matchingFiles = findChanges(unit.name, unpatched.getContent(unit)); !matchingFiles.empty())
      sources[unit.name] = (changes[unit.name] = std::move(matchingFiles)).begin()->second.after;
  input.testCase = PatchBuilder::replaceFiles(unpatched, sources);

  std::map<fs::path, ChangedFiles> headers; // The header changes are keyed by path within the capture.
  std::error_code ignoredError;
  for (const auto& header : fs::recursive_directory_iterator(input.includeRoot, ignoredError))
    if (ChangedFiles matchingFiles =
            header.is_regular_file() ? findChanges(header.path(), readFile(header)) : ChangedFiles{};
        !matchingFiles.empty())
      headers[header.path().lexically_relative(input.includeRoot)] = std::move(matchingFiles);
  if (headers.empty()) return;
  const fs::path temporaryRoot = fs::canonical(headerDirectory_.emplace().getPath());
  fs::copy(input.includeRoot, temporaryRoot, fs::copy_options::recursive);
  for (auto& [path, matchingFiles] : headers)
    writeFile(temporaryRoot / path, (changes[temporaryRoot / path] = std::move(matchingFiles)).begin()->second.after);
  const std::string originalRoot = fs::canonical(std::exchange(input.includeRoot, temporaryRoot));
  const std::vector<std::string> options =
      mapIncludeDirectories(input.testCase.getOptions(), [&](const fs::path& directory) {
        return boost::replace_first_copy(directory.string(), originalRoot, temporaryRoot.string());
      });
  input.testCase = replaceBuildOptions(input.testCase, options);
}

} // namespace clreduce
