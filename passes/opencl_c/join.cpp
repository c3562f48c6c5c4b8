// Joins adjacent declarations, a declaration and its first assignment, or the expression statements of a block.
//   Before: int a; int b;
//   After:  int a, b;
#include "passes/frontend/expression_context.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Adds edits that replace `int a; int b;` with `int a, b;`.
void joinDeclarations(const AstIndex& index, EditCollector& edits) {
  std::map<uint32_t, const DeclaratorDecl*> declarationsByEnd;
  const auto getSpecifiers = [&](const DeclaratorDecl* declaratorDecl) {
    return Span{index.getFullSpan(declaratorDecl).first, index.getDeclaratorSpan(declaratorDecl).first};
  };
  for (const auto* declaration : index.getNodes<DeclaratorDecl>()) {
    if (isa<FunctionDecl, ParmVarDecl>(declaration) || !index.getDeclaratorSpan(declaration)) continue;
    const Span declarationSpan = index.getFullSpan(declaration);
    declarationsByEnd.emplace(declarationSpan.end, declaration);
    const auto previous = declarationsByEnd.find(declarationSpan.first);
    if (previous == declarationsByEnd.end() || declarationsByEnd[declarationSpan.end] != declaration) continue;
    const Span currentSpecifiers = getSpecifiers(declaration);
    const Span previousSpecifiers = getSpecifiers(previous->second);
    const auto getBaseType = [&](const DeclaratorDecl* declaratorDecl) {
      QualType type = index.ast.getBaseElementType(declaratorDecl->getType());
      while (type->isPointerType()) type = index.ast.getBaseElementType(type->getPointeeType());
      return type;
    };
    const bool hasSameSpecifiers =
        index.code.copyText(currentSpecifiers).bytes == index.code.copyText(previousSpecifiers).bytes;
    const bool hasSameTag = getBaseType(declaration)->getAsTagDecl() != nullptr &&
                            getBaseType(declaration)->getAsTagDecl() == getBaseType(previous->second)->getAsTagDecl();
    if (hasSameSpecifiers || hasSameTag)
      edits.add(
          EditBuilder(index.code, EditKind::Cleanup).replace({declarationSpan.first - 1, currentSpecifiers.end}, ","));
  }
}

/// Adds edits that replace `int a; a = 1;` with `int a = 1;`.
void joinFirstAssignments(const AstIndex& index, EditCollector& edits) {
  for (const auto* variable : index.getNodes<VarDecl>()) {
    if (!variable->isLocalVarDecl() || index.getUses(variable).empty()) continue;
    const Span use = index.getSpan(index.getUses(variable).front());
    const Span declarator = index.getDeclaratorSpan(variable);
    if (use.first == declarator.end + 1 && index.code[use.end] == "=")
      edits.add(EditBuilder(index.code, EditKind::Cleanup)
                    .remove({index.code.findDelimiter(declarator.first, {"=", ";"}), use.end}));
  }
}

/// Adds edits that replace `{ a; b; }` with `a, b;`.
void joinExpressions(const AstIndex& index, EditCollector& edits) {
  for (const auto* block : index.getNodes<CompoundStmt>()) {
    const auto statements = index.getChildren(block);
    if (!isUsedAsStatement(index, block) || statements.size() < 2 ||
        !llvm::all_of(statements, [](const Stmt* statement) { return isa<Expr>(statement); }))
      continue;
    const Span span = index.getSpan(block);
    EditBuilder builder(index.code, EditKind::Rewrite);
    for (const Stmt* statement : llvm::drop_end(statements))
      builder.replace(Span::fromToken(index.getFullSpan(statement).getLastIndex()), ",");
    edits.add(builder.remove(Span::fromToken(span.first)).remove(Span::fromToken(span.getLastIndex())));
  }
}

} // namespace

void joinAdjacentStatements(const AstIndex& index, EditCollector& edits) {
  joinDeclarations(index, edits);
  joinFirstAssignments(index, edits);
  joinExpressions(index, edits);
}

} // namespace clreduce::pass
