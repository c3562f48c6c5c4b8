// Formats untrusted text as Markdown code, so that no part of the text is interpreted as markup.
#pragma once

#include <string>
#include <string_view>

namespace clreduce {

/// Returns `text` as a fenced code block with the info string `language`.
std::string formatCodeBlock(std::string_view text, std::string_view language = "");
/// Returns `text` as an inline code span. Control characters, including line breaks, become spaces.
std::string formatCodeSpan(std::string_view text);
/// Returns `text` as an inline code span for a table cell, in which `|` must be escaped.
std::string formatCodeCell(std::string_view text);

/// Returns `text` with U+FFFD in place of each invalid UTF-8 sequence.
std::string replaceInvalidUtf8(const std::string& text);

} // namespace clreduce
