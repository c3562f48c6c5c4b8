// Line diffs, from LLVM's implementation of Myers' longest common subsequence algorithm.
#pragma once

#include <string>
#include <string_view>

namespace clreduce {

/// Returns the unified diff from `before` to `after` for the file `fileName`, or an empty string if they are equal.
std::string formatUnifiedDiff(std::string_view fileName, std::string_view before, std::string_view after);

/// Returns only the removed and added lines of the diff from `before` to `after`, for display.
std::string formatChangedLines(std::string_view before, std::string_view after);

} // namespace clreduce
