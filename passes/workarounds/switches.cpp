// Converts a `switch` statement to an if-else chain. This preserves semantics if the condition has no side effects, no
// case falls through or contains a nested `break`, and `default` is the last label.
//   Before: switch (a) { case 1: b; break; }
//   After:  if ((a) == (int)(1)) { b; }
#include "passes/workarounds/safety.h"
#include "passes/workarounds/type_speller.h"

#include <utility>

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns an edit that removes all of `switchStatement` except its body and its init-statement.
EditBuilder removeSwitchHeader(const AstIndex& index, const SwitchStmt* switchStatement) {
  const TokenStream& code = index.code;
  const Span body = index.getSpan(switchStatement->getBody());
  EditBuilder builder(code);
  builder.addDependency(Dependency::Kind::Expression, index.getSpan(switchStatement->getCond()))
      .addDependency(Dependency::Kind::ControlFlow, body);
  // A C++ init-statement becomes the first statement of the block.
  if (switchStatement->getInit() != nullptr)
    builder.replace({index.getSpan(switchStatement).first, body.first + 1},
                    "{ " + code.copyText(index.getFullSpan(switchStatement->getInit())));
  else
    builder.remove({index.getSpan(switchStatement).first, body.first});
  return builder;
}

/// Adds edits that convert `switchStatement` to an if-else chain, if that preserves semantics.
void addIfChainEdit(const AstIndex& index, const TypeSpeller& speller, const SwitchStmt* switchStatement,
                    EditCollector& edits) {
  const TokenStream& code = index.code;
  const auto conditionTypeName = speller.spellType(switchStatement->getCond()->getType());
  const auto statements = index.getChildren(switchStatement->getBody());
  if (!isa<CompoundStmt>(switchStatement->getBody()) || statements.empty() ||
      !isPure(index, switchStatement->getCond()) || mayBeSizeType(index, switchStatement->getCond()) ||
      switchStatement->getConditionVariable() != nullptr || !conditionTypeName)
    return;
  EditBuilder builder = removeSwitchHeader(index, switchStatement);
  size_t replacedCount = 0; // The number of case labels and `break` statements that the edit replaces.
  bool isInsideCase = false;
  for (bool hasSeenDefault = false; const Stmt* statement : statements) {
    if (isa<DeclStmt>(statement) || isInsideCase == isa<SwitchCase>(statement) || (!isInsideCase && hasSeenDefault))
      return;
    const uint32_t firstToken = index.getSpan(statement).first;
    Text conditionText;
    for (; isa<SwitchCase>(statement); statement = cast<SwitchCase>(statement)->getSubStmt(), ++replacedCount) {
      const auto* caseLabel = dyn_cast<CaseStmt>(statement);
      if (caseLabel != nullptr && caseLabel->getRHS() != nullptr) return;
      hasSeenDefault = hasSeenDefault || caseLabel == nullptr;
      if (caseLabel != nullptr)
        conditionText += (conditionText.bytes.empty() ? "(" : " || (") +
                         code.copyText(index.getSpan(switchStatement->getCond())) + ") == (" + *conditionTypeName +
                         ")(" + code.copyText(index.getSpan(caseLabel->getLHS())) + ")";
    }
    if (!isInsideCase)
      builder.replace({firstToken, index.getFullSpan(statement).first},
                      (firstToken == index.getSpan(statements.front()).first ? "" : "else ") +
                          (hasSeenDefault ? "{ " : "if (" + conditionText + ") { "));
    isInsideCase = !isa<BreakStmt, ReturnStmt>(statement);
    if (isa<BreakStmt>(statement)) builder.replace(index.getFullSpan(statement), "}"), ++replacedCount;
    if (isa<ReturnStmt>(statement)) builder.insertAfter(index.getFullSpan(statement).getLastIndex(), " }");
  }
  if (isInsideCase) builder.insertBefore(index.getSpan(switchStatement->getBody()).getLastIndex(), "} ");
  if (std::cmp_equal(replacedCount, llvm::count_if(getDescendants(switchStatement->getBody()),
                                                   [](const Stmt* node) { return isa<SwitchCase, BreakStmt>(node); })))
    edits.add(builder, makeRewriteKey(0));
}

} // namespace

void convertSwitchToIfChain(const AstIndex& index, EditCollector& edits) {
  const TypeSpeller speller(index);
  for (const auto* switchStatement : index.getNodes<SwitchStmt>())
    addIfChainEdit(index, speller, switchStatement, edits);
}

} // namespace clreduce::pass
