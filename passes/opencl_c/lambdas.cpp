// Replaces the statement that contains a lambda with the body of the lambda.
//   Before: g([&](int a) { b = a; });
//   After:  { int a = 0; b = a; }
#include "passes/frontend/expression_context.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

void inlineLambda(const AstIndex& index, EditCollector& edits) {
  for (const auto* lambda : index.getNodes<LambdaExpr>()) {
    const Span body = index.getSpan(lambda->getBody());
    const Stmt* statement = findEnclosingBlockItem(index, lambda);
    if (!body || statement == nullptr) continue;
    Text prologue = "{ ";
    for (const ParmVarDecl* parameter : lambda->getCallOperator()->parameters()) {
      const QualType type =
          parameter->getType()->isDependentType() ? index.ast.IntTy : parameter->getType().getNonReferenceType();
      if (parameter->isReferenced())
        prologue += formatDeclaration(index, type, parameter->getNameAsString()) + " = " +
                    makeAssignableConstant(index, type).value_or("{}") + "; ";
    }
    std::vector<std::pair<Span, Text>> returnKeywordRemovals;
    for (const Stmt* node : index.getSubtree(lambda->getBody()))
      if (isa<ReturnStmt>(node) && index.getSpan(node))
        returnKeywordRemovals.emplace_back(Span::fromToken(index.getSpan(node).first), "");
    edits.add(EditBuilder(index.code, EditKind::Replace)
                  .replace(index.getFullSpan(statement),
                           prologue + index.code.copyText({body.first + 1, body.end}, returnKeywordRemovals)));
  }
}

} // namespace clreduce::pass
