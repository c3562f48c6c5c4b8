#pragma once
// Reading and rewriting of `-I` options. Each option is one element of the result of `splitOptions`.

#include "common/files.h"

#include <functional>
#include <vector>

namespace clreduce {

/// Returns true if `option` starts with `-I`.
bool isIncludeOption(std::string_view option);
/// Returns the unquoted directory of the `-I` option `option`.
fs::path getIncludeDirectory(std::string_view option);
/// Returns the `-I` option for `directory`, quoted if necessary. This is the inverse of `getIncludeDirectory`.
std::string makeIncludeOption(const fs::path& directory);

/// Returns the directories in which a driver searches for headers: `workingDirectory`, and then the directory of each
/// `-I` option in `options`, resolved against `workingDirectory`.
std::vector<fs::path> getIncludeSearchPath(const std::vector<std::string>& options, const fs::path& workingDirectory);
/// Returns `options` without the `-I` options.
std::vector<std::string> removeIncludeOptions(std::vector<std::string> options);
/// Returns `options` with the directory of each `-I` option replaced by the result of `mapDirectory` for it.
std::vector<std::string> mapIncludeDirectories(std::vector<std::string> options,
                                               const std::function<fs::path(const fs::path&)>& mapDirectory);

} // namespace clreduce
