#include "common/build_options.h"

#include "common/error.h"
#include "common/shell_words.h"

#include <boost/algorithm/string.hpp>

namespace clreduce {
namespace {

/// The length of a one-letter flag, such as `-D`.
constexpr size_t shortFlagLength = 2;

} // namespace

std::vector<std::string> splitOptions(std::string_view text) {
  if (const char quote = findOpenQuote(text); quote != 0)
    throw Error(ExitCode::UsageError, "the build options contain an unterminated {} quote: {}", quote, text);
  return splitOptionsLeniently(text);
}

std::vector<std::string> splitOptionsLeniently(std::string_view text) {
  std::vector<std::string> options;
  for (std::string& word : splitAtUnquotedWhitespace(text)) {
    const bool isOperand =
        !options.empty() && options.back().size() == shortFlagLength && isPreprocessorOption(options.back());
    if (isOperand)
      options.back() += word;
    else
      options.push_back(std::move(word));
  }
  return options;
}

std::string quoteOption(std::string_view text) {
  std::string word;
  for (const char character : text) {
    if (character == '"' || character == '\'' || character == '\\') word += '\\';
    word += character;
  }
  if (boost::all(text, !boost::is_space())) return word;
  const bool startsWithFlag = text.starts_with('-') && std::isalpha(static_cast<unsigned char>(text[1])) != 0;
  const size_t flagLength = startsWithFlag ? shortFlagLength : 0;
  return word.substr(0, flagLength) + '"' + word.substr(flagLength) + '"';
}

bool isPreprocessorOption(std::string_view option) {
  return option.starts_with("-D") || option.starts_with("-U") || option.starts_with("-I");
}

std::string convertOptionToDefine(std::string_view option) {
  const std::string definition = unquoteWord(option).substr(shortFlagLength);
  const size_t equalsOffset = definition.find('=');
  return fmt::format("#define {} {}\n", definition.substr(0, equalsOffset),
                     equalsOffset != std::string::npos ? definition.substr(equalsOffset + 1) : "1");
}

} // namespace clreduce
