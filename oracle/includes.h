#pragma once
// A conservative include scanner that uses regular expressions instead of a preprocessor.

#include "common/files.h"
#include "common/string_utils.h"

#include <map>

namespace clreduce {

/// Returns the contents, by path, of every file that `sources` could include when they are compiled with `options` in
/// `workingDirectory`. Conditional directives are ignored, so the result may contain unused files.
std::map<fs::path, std::string> findIncludedFiles(const std::vector<std::string>& sources,
                                                  const std::vector<std::string>& options,
                                                  const fs::path& workingDirectory);

/// Returns true if the operand of an `#include` in `text` may be a macro: it starts with an identifier or a line
/// continuation. `findIncludedFiles` can miss the file that such a directive includes.
bool containsComputedInclude(const std::string& text);

} // namespace clreduce
