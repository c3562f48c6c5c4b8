// Finds private paths in text, in build options and in command lines.
#pragma once

#include "common/files.h"

#include <functional>
#include <vector>

namespace clreduce {

/// The byte range [begin, end) of a private path in a text. The range excludes any quotes around the path.
struct PathRange {
  size_t begin = 0, end = 0;
  bool isQuoted = false;
};

/// Returns the ranges of the paths in `text` that are outside the system directories, sorted by offset. The operand of
/// an option that takes a directory, such as `include` in `-I include`, counts as a path.
std::vector<PathRange> findPrivatePaths(const std::string& text);

/// Returns the shell command `commandLine` with each private path replaced by a correctly quoted variable reference.
/// `getVariable` returns the name of the shell variable for a path.
std::string replacePathsByVariables(const std::string& commandLine,
                                    const std::function<std::string(const fs::path&)>& getVariable);

/// Returns, for each of `options`, the offset in the unquoted option at which a private path starts, or
/// `std::string::npos`. The path extends to the end of the option.
std::vector<size_t> findPathOffsets(const std::vector<std::string>& options);
/// Returns `options` with each private path replaced by `/path`.
std::vector<std::string> redactOptions(std::vector<std::string> options);
/// Returns the build option string `options` with each private path replaced by `/path`.
std::string redactOptionText(const std::string& options);

} // namespace clreduce
