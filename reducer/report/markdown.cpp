#include "reducer/report/markdown.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <llvm/Support/JSON.h>

#include <algorithm>

namespace clreduce {

namespace {

/// Returns a run of at least `minLength` backticks that does not occur in `text`.
std::string makeCodeFence(std::string_view text, size_t minLength) {
  std::string fence(minLength, '`');
  while (text.contains(fence)) fence += '`';
  return fence;
}

} // namespace

std::string formatCodeBlock(std::string_view text, std::string_view language) {
  return fmt::format("{0}{1}\n{2}{3}{0}\n\n", makeCodeFence(text, 3), language, text, text.ends_with('\n') ? "" : "\n");
}

std::string formatCodeSpan(std::string_view text) {
  std::string line(text.empty() ? " " : text);
  std::ranges::replace_if(line, [](unsigned char character) { return std::iscntrl(character) != 0; }, ' ');
  return fmt::format("{0}{1}{2}{1}{0}", makeCodeFence(line, 1), line.starts_with('`') || line.ends_with('`') ? " " : "",
                     line);
}

std::string formatCodeCell(std::string_view text) { return boost::replace_all_copy(formatCodeSpan(text), "|", "\\|"); }

std::string replaceInvalidUtf8(const std::string& text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

} // namespace clreduce
