// Expands all invocations of one macro and removes its definition.
//   Before: #define TWICE(x) x + x ... TWICE(a)
//   After:  a + a
#include "passes/frontend/token_stream.h"

#include <algorithm>
#include <set>

namespace clreduce::pass {

namespace {

/// The tokens of a #define directive. `parameters` is empty for an object-like macro.
struct DefineDirective {
  Span line, parameters, body;
};

DefineDirective parseDefineDirective(const TokenStream& code, Span line) {
  const uint32_t nameIndex = line.first + 2;
  const bool takesArguments =
      code[nameIndex + 1] == "(" && code.getToken(nameIndex).end == code.getToken(nameIndex + 1).begin;
  const Span parameters = takesArguments ? code.getBracketSpan(nameIndex + 1) : Span{};
  return {line, parameters, {std::max(nameIndex + 1, parameters.end), line.end}};
}

/// Returns the tokens of `span` on one line, because the text may be inserted into another directive.
std::string joinTokenSpellings(const TokenStream& code, Span span) {
  std::string text;
  for (; span; ++span.first) text.append(code[span.first]) += ' ';
  return text;
}

/// Returns the body of `macro` with its parameters replaced by the items of `argumentList`.
std::string expandInvocation(const TokenStream& code, const DefineDirective& macro, Span argumentList) {
  const std::vector<Span> parameters = code.splitAtCommas(macro.parameters);
  const std::vector<Span> arguments = code.splitAtCommas(argumentList);
  std::string text;
  for (uint32_t tokenIndex = macro.body.first; tokenIndex < macro.body.end; ++tokenIndex) {
    const auto matchingParameter =
        std::ranges::find_if(parameters, [&](Span parameter) { return code[parameter.first] == code[tokenIndex]; });
    const auto parameterIndex = static_cast<size_t>(matchingParameter - parameters.begin());
    if (matchingParameter == parameters.end())
      text += joinTokenSpellings(code, Span::fromToken(tokenIndex));
    else if (parameterIndex < arguments.size())
      text += joinTokenSpellings(code, arguments[parameterIndex]);
  }
  return text;
}

/// Returns true if the body of `macro` is short and contains none of `macroNames`. Expanding any other macro more than
/// once could increase the size of the test case exponentially.
bool isSmallLeafMacro(const TokenStream& code, const DefineDirective& macro,
                      const std::set<std::string_view>& macroNames) {
  // A higher `maxBodyTokenCount` inflates the test case. A lower limit leaves more macros unexpanded.
  constexpr uint32_t maxBodyTokenCount = 64;
  for (Span remaining = macro.body; remaining; ++remaining.first)
    if (macroNames.contains(code[remaining.first])) return false;
  return macro.body.size() <= maxBodyTokenCount;
}

} // namespace

void expandMacro(const TokenStream& code, EditCollector& edits) {
  std::vector<DefineDirective> macros;
  std::set<std::string_view> macroNames;
  for (const Span line : code.findDirectives()) {
    if (code[line.first + 1] != "define" || line.size() < 3) continue;
    macros.push_back(parseDefineDirective(code, line));
    macroNames.insert(code[line.first + 2]);
  }
  for (const DefineDirective& macro : macros) {
    const Span line = macro.line;
    unsigned useCount = 0;

    EditBuilder builder(code, EditKind::Cleanup);
    builder.remove(line);
    for (uint32_t useIndex = 0; useIndex < code.size(); ++useIndex) {
      if (code[useIndex] != code[line.first + 2] || line.contains(Span::fromToken(useIndex))) continue;
      ++useCount;
      const Span argumentList =
          macro.parameters && code[useIndex + 1] == "(" ? code.getBracketSpan(useIndex + 1) : Span{};
      // Plain substitution cannot implement `##` or `#`, and a directive that names the macro needs its definition.
      const bool usesHashOperator = joinTokenSpellings(code, macro.body).contains('#');
      const bool isDirectiveOperand = code.hasSpelling(useIndex - 1, {"define", "undef", "ifdef", "ifndef", "defined"});
      if (usesHashOperator || isDirectiveOperand) builder.invalidate();
      if (argumentList || !macro.parameters)
        builder.replace({useIndex, std::max(useIndex + 1, argumentList.end)},
                        expandInvocation(code, macro, argumentList));
    }
    if (useCount <= 1 || isSmallLeafMacro(code, macro, macroNames)) edits.add(builder);
  }
}

} // namespace clreduce::pass
