#pragma once
// Processing of the shell commands and scripts that users pass with `--command` and `--script`.

#include "common/files.h"
#include "common/spirv.h"

#include <map>
#include <set>

namespace clreduce {

/// Returns the file name under which the candidate `source` is passed to a compiler.
inline std::string getKernelFileName(std::string_view source) {
  return std::string("kernel") + getSourceFileExtension(source);
}

/// Returns `command` with each relative path of an input file in `userDirectory` made absolute, because the command
/// runs in a scratch directory.
std::string makePathsAbsolute(const std::string& command, const fs::path& userDirectory);
/// Returns the files in `directory` that the text `script` references and does not write, including those of the
/// scripts that it calls. The result maps relative names to paths.
std::map<std::string, std::string> findScriptInputFiles(const std::string& script, const fs::path& directory);

/// Returns true if the file at `path` starts with `#!`. Throws if it cannot be read.
bool isScriptFile(const fs::path& path);

/// Returns `command` as a script for `sh -c`, in which `{}` becomes $0 and `{options}` becomes the other positional
/// parameters. If `command` has no `{options}`, the build options are inserted.
std::string buildShellCommand(std::string_view command);

/// Returns the canonical paths of the files that `command` references, by path or as a program on the PATH.
std::set<fs::path> findReferencedFiles(const std::string& command);

} // namespace clreduce
