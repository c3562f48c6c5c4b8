#include "reducer/fix/patch_file.h"

#include "common/shell_words.h"
#include "oracle/captured_program.h"
#include "reducer/report/line_diff.h"

#include <deque>

namespace clreduce {
namespace {

/// Returns the files below `root` whose contents equal `contents`. Uses a breadth-first search.
std::set<fs::path> findFilesWithContents(const fs::path& root, const std::string& contents) {
  constexpr size_t maxEntryCount = 200'000; // This limit bounds the search to about one second.
  size_t entryCount = 0;
  std::set<fs::path> files;
  for (std::deque<fs::path> directories{root}; !directories.empty() && entryCount < maxEntryCount;
       directories.pop_front()) {
    std::error_code ignoredError;
    for (const fs::directory_entry& entry :
         std::set<fs::directory_entry>(fs::directory_iterator(directories.front(), ignoredError), {})) {
      ++entryCount;
      if (entry.is_regular_file(ignoredError) && entry.file_size(ignoredError) == contents.size() &&
          readFileOrEmpty(entry) == contents)
        files.insert(fs::canonical(entry));
      if (!entry.is_directory(ignoredError) || entry.is_symlink(ignoredError) ||
          entry.path().filename().native().starts_with('.'))
        continue;
      const bool isOutputDirectory = fs::exists(entry.path() / "state/files", ignoredError) ||
                                     fs::exists(entry.path() / CapturedProgram::fileName, ignoredError);
      if (!isOutputDirectory) directories.push_back(entry);
    }
  }
  return files;
}

} // namespace

std::set<fs::path> findSourceFiles(const Input& input, const std::string& name,
                                   const std::vector<std::string>& programArguments) {
  fs::path path = name.empty() ? fs::path(input.name) : fs::path(input.name).parent_path() / name;
  if (input.capturedProgramDirectory.empty()) return {fs::weakly_canonical(fs::absolute(path))};
  const CapturedProgram record = CapturedProgram::load(input.capturedProgramDirectory);
  const CapturedProgram::Unit& unit = record.units.at(
      name.starts_with(TestCase::linkedPrefix) ? std::stoul(name.substr(TestCase::linkedPrefix.size())) : 0);
  if (name.starts_with(input.includeRoot.string()))
    return {fs::weakly_canonical("/" / fs::path(name).lexically_relative(input.includeRoot))};
  if (TestCase::Part{name}.isUnit()) path = input.capturedProgramDirectory / unit.file;
  const std::string contents = readFile(path);
  std::error_code ignoredError;
  std::set<fs::path> files;
  for (const std::string& argument : programArguments)
    if (fs::file_size(argument, ignoredError) == contents.size() && readFileOrEmpty(argument) == contents)
      files.insert(fs::canonical(argument));
  if (files.empty()) files = findFilesWithContents(unit.workingDirectory, contents);
  // A program often runs in a build directory next to its sources, so the parent is searched too. A shallow parent such
  // as /home/user is skipped, because it also contains unrelated projects.
  const fs::path parent = fs::path(unit.workingDirectory).parent_path();
  constexpr ptrdiff_t minProjectDepth = 4;
  if (files.empty() && std::distance(parent.begin(), parent.end()) >= minProjectDepth)
    files = findFilesWithContents(parent, contents);
  return files.empty() ? std::set{fs::weakly_canonical(path)} : files;
}

PatchFile::PatchFile(const ChangedFiles& files) : root_(fs::current_path()) {
  for (const auto& [path, file] : files)
    while (*fs::path(path).lexically_relative(root_).begin() == "..") root_ = root_.parent_path();
  for (const auto& [path, file] : files) {
    // `patch` skips a leading space, and interprets a leading quote as the start of an escaped name.
    const std::string name = fs::path(path).lexically_relative(root_);
    text_ += formatUnifiedDiff(name.find_first_of(" \"") == 0 ? "./" + name : name, file.before, file.after);
  }
}

std::string PatchFile::getCommand(const fs::path& path) const {
  return fmt::format("patch -p0{} < {}", root_ == fs::current_path() ? "" : " -d " + quoteForShell(root_.string()),
                     quoteForShell(path.string()));
}

} // namespace clreduce
