#include "reducer/fix/macro_expansion.h"

#include "passes/frontend/token_stream.h"
#include "reducer/fix/edited_file.h"

#include <boost/regex.hpp>

namespace clreduce {
namespace {

/// Returns the text of each argument of `call`. A comma separates arguments unless it is inside nested parentheses.
std::vector<std::string> splitMacroArguments(const TokenStream& call) {
  std::vector<std::string> arguments;
  int depth = 0;
  for (uint32_t token = 0, argumentStart = 0; token < call.size(); ++token) {
    if (depth == 1 && call.hasSpelling(token, {",", ")"}))
      arguments.push_back(call.copyText({std::exchange(argumentStart, token + 1), token}).bytes);
    if (call[token] == "(" && depth++ == 0) argumentStart = token + 1;
    if (call[token] == ")") --depth;
  }
  return arguments;
}

} // namespace

std::optional<std::string> expandOneLevel(const std::string& definition, const std::string& call) {
  static const boost::regex lineContinuationPattern(R"(\\[ \t]*\r?\n)");
  const TokenStream macro(TestCase(boost::regex_replace(definition, lineContinuationPattern, ""), {}));
  const uint32_t nameToken = macro.getTestCase().getUnits().front().tokens.first;
  const bool isFunctionLike =
      macro[nameToken + 1] == "(" && macro.getToken(nameToken).end == macro.getToken(nameToken + 1).begin;
  const Span parameterList = isFunctionLike ? macro.getBracketSpan(nameToken + 1) : Span{};
  const std::vector<Span> parameters = macro.splitAtCommas(parameterList);
  const std::vector<std::string> arguments = splitMacroArguments(TokenStream(TestCase(call, {})));
  const bool isVariadic = isFunctionLike && macro[parameterList.getLastIndex() - 1] == "...";
  if (isVariadic || arguments.size() < parameters.size()) return std::nullopt;
  std::string text;
  for (uint32_t token = std::max(nameToken + 1, parameterList.end); token < macro.size(); ++token) {
    if (macro[token] == "#") return std::nullopt;
    if (macro[token] == "##") continue;
    const auto parameter = std::ranges::find(parameters, macro[token], [&](Span span) { return macro[span.first]; });
    const std::string_view spelling =
        parameter != parameters.end() ? std::string_view(arguments[parameter - parameters.begin()]) : macro[token];
    if (macro[token - 1] == "##") {
      text += spelling;
      continue;
    }
    if (!text.empty() && macro.getToken(token - 1).end < macro.getToken(token).begin) text += ' ';
    appendTokens(text, spelling);
  }
  // An object-like macro may expand to the name of a function-like one, whose arguments are then part of the call.
  const size_t trailingArgumentsOffset = isFunctionLike ? std::string::npos : call.find('(');
  return trailingArgumentsOffset != std::string::npos ? text + call.substr(trailingArgumentsOffset) : text;
}

} // namespace clreduce
