#include "passes/frontend/top_level_declarations.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace clreduce {
namespace {

/// Returns true if the top-level `token` of `testCase` shows that its declaration is not a plain function definition.
bool rulesOutFunctionDefinition(const TestCase& testCase, uint32_t token) {
  const std::string_view spelling = testCase.getSpelling(token);
  // In a declarator such as `int (f)(int)` or `int (*f(void))[2]`, the word before the parenthesis is not the name.
  const bool wrapsDeclarator = testCase.getSpelling(token + 1) == "*" ||
                               (testCase.getSpelling(token + 2) == ")" && testCase.getSpelling(token + 3) == "(");
  return spelling == "=" || spelling == "typedef" || spelling == "namespace" || spelling == "operator" ||
         (spelling == "(" && wrapsDeclarator);
}

} // namespace

TopLevelDeclarations::TopLevelDeclarations(const TestCase& testCase) : flatTestCase(testCase) {
  Entry current{};
  bool endsAtSemicolon = false;
  for (uint32_t token = 0, depth = 0; token < flatTestCase.getTokenCount(); ++token) {
    const std::string_view spelling = flatTestCase.getSpelling(token);
    const bool isCode =
        flatTestCase.getTokens()[token].kind < TokenKind::Option && !flatTestCase.getTokens()[token].inDirective;
    if (!current.span) current.span.first = token;
    current.span.end = isCode ? token + 1 : current.span.end;
    if (!isCode) continue;
    if (depth == 0) {
      endsAtSemicolon = endsAtSemicolon || rulesOutFunctionDefinition(flatTestCase, token);
      current.isKernel = current.isKernel || spelling == "kernel" || spelling == "__kernel";
      const bool isWordBeforeParenthesis =
          flatTestCase.getSpelling(token + 1) == "(" && flatTestCase.getTokens()[token].kind == TokenKind::Word;
      const bool isSpecifier =
          spelling.starts_with("__attribute") || spelling.contains("typeof") || spelling == "decltype";
      if (isWordBeforeParenthesis && !isSpecifier && current.name.empty()) current.name = spelling;
    }
    if (spelling == "(" || spelling == "{") ++depth;
    if ((spelling == ")" || spelling == "}") && depth > 0) --depth;
    const bool endsFunctionBody = spelling == "}" && !endsAtSemicolon && !current.name.empty();
    const bool endsDeclaration = depth == 0 && (spelling == ";" || endsFunctionBody);
    if (!endsDeclaration) continue;
    if (std::exchange(endsAtSemicolon, false)) current.name = {};
    entries.push_back(std::exchange(current, {}));
  }
  if (current.span) entries.push_back({current.span, {}, current.isKernel});
}

std::vector<Span> TopLevelDeclarations::findUnreachableSpans(const std::set<uint32_t>& rootOffsets) const {
  return findSpansUnreachableFromRoots([&](const Entry& entry) {
    const auto rootOffset = rootOffsets.lower_bound(flatTestCase.getTokens()[entry.span.first].begin);
    return entry.isKernel ||
           (rootOffset != rootOffsets.end() && *rootOffset <= flatTestCase.getTokens()[entry.span.getLastIndex()].end);
  });
}

std::vector<Span>
TopLevelDeclarations::findSpansUnreachableFromRoots(const std::function<bool(const Entry&)>& isRoot) const {
  std::unordered_map<std::string_view, std::vector<Span>> unvisited;
  std::vector<Span> worklist;
  for (const Entry& entry : entries)
    (entry.name.empty() || isRoot(entry) ? worklist : unvisited[entry.name]).push_back(entry.span);
  while (!worklist.empty()) {
    Span span = worklist.back();
    for (worklist.pop_back(); span; ++span.first)
      if (const auto node = unvisited.extract(flatTestCase.getSpelling(span.first)))
        worklist.insert(worklist.end(), node.mapped().begin(), node.mapped().end());
  }
  std::vector<Span> unreachable;
  for (const auto& [name, spans] : unvisited) unreachable.insert(unreachable.end(), spans.begin(), spans.end());
  std::ranges::sort(unreachable, {}, &Span::first);
  return unreachable;
}

} // namespace clreduce
