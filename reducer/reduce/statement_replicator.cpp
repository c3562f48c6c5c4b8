#include "reducer/reduce/statement_replicator.h"

#include "passes/frontend/integer_literal.h"

namespace clreduce {

namespace {

std::vector<Edit> collectRepeatEdits(FrontendClient& frontend, const TestCase& testCase) {
  return getEditsOrNone(frontend.runPass(testCase, frontend.validate(testCase), findPassIndex("repeat")));
}

uint32_t getRepeatedTokenId(const Edit& repeatEdit, const TestCase& testCase) {
  const uint32_t begin = repeatEdit.replacements.front().begin;
  return testCase.getTokens()[testCase.findTokensInRange(begin, begin + 1).first].id;
}

/// Returns `statement` with `increment` added to its first integer literal, so that an optimiser cannot merge the
/// copies.
std::string incrementFirstInteger(std::string statement, unsigned increment) {
  for (const Token& token : tokenizeText(statement)) {
    const auto value = parseIntegerLiteral(std::string_view(statement).substr(token.begin, token.end - token.begin));
    if (value) return statement.replace(token.begin, token.end - token.begin, std::to_string(*value + increment));
  }
  return statement;
}

/// Returns one of `repeatEdits` for each statement shape (its sequence of identifiers and keywords): branches and loops
/// first, then the most frequent shapes.
std::vector<Edit> rankRepeatEdits(std::vector<Edit> repeatEdits) {
  std::map<std::string, std::vector<Edit>> editsByShape;
  for (Edit& edit : repeatEdits) {
    const std::string& text = edit.replacements.front().text.bytes;
    std::string shape;
    for (const Token& token : tokenizeText(text))
      if (token.kind == TokenKind::Word) shape += text.substr(token.begin, token.end - token.begin) + ' ';
    editsByShape[shape].push_back(std::move(edit));
  }
  std::multimap<std::tuple<bool, int, int>, Edit> ranked;
  for (auto& [shape, edits] : editsByShape) {
    const bool isControlFlow = shape.starts_with("if ") || shape.starts_with("for ") || shape.starts_with("while ");
    ranked.emplace(std::tuple(!isControlFlow, -static_cast<int>(edits.size()), -edits.front().tokensRemoved),
                   std::move(edits.front()));
  }
  repeatEdits.clear();
  for (auto& [rank, edit] : ranked) repeatEdits.push_back(std::move(edit));
  return repeatEdits;
}

} // namespace

std::optional<StatementReplicator>
StatementReplicator::findExponentialStatement(FrontendClient& frontend, const TestCase& slowTestCase,
                                              double timeoutSeconds, const CompileTimer& measureCompileTime) {
  constexpr size_t maxStatementCount = 16;
  constexpr unsigned copyCount = 6;
  constexpr double minExponentialSlowdown = 8; // linear growth gives a factor of at most 7
  std::vector<Edit> repeatEdits = rankRepeatEdits(collectRepeatEdits(frontend, slowTestCase));
  repeatEdits.resize(std::min(repeatEdits.size(), maxStatementCount));
  const auto baselineSeconds = repeatEdits.empty() ? std::nullopt : measureCompileTime(slowTestCase, timeoutSeconds);
  for (const Edit& repeatEdit : baselineSeconds ? repeatEdits : std::vector<Edit>{}) {
    const StatementReplicator replicator(frontend, getRepeatedTokenId(repeatEdit, slowTestCase));
    if (!measureCompileTime(replicator.replicateStatement(slowTestCase, copyCount),
                            minExponentialSlowdown * *baselineSeconds))
      return replicator;
  }
  return std::nullopt;
}

TestCase StatementReplicator::replicateStatement(const TestCase& testCase, unsigned copyCount) const {
  for (Edit& repeatEdit : collectRepeatEdits(*frontend_, testCase)) {
    if (getRepeatedTokenId(repeatEdit, testCase) != firstTokenId_) continue;
    const Text statement = std::exchange(repeatEdit.replacements.front().text, {});
    for (; copyCount > 0; --copyCount)
      repeatEdit.replacements.front().text += incrementFirstInteger(statement.bytes, copyCount);
    return testCase.applyPatch(Patch(repeatEdit));
  }
  return testCase;
}

} // namespace clreduce
