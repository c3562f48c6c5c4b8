#include "passes/frontend/ast_index.h"

#include "passes/frontend/translation_unit.h"

#include <clang/Lex/Lexer.h>

namespace clreduce {

using namespace clang;

const Expr* skipImplicitNodes(const Expr* node) { return node != nullptr ? node->IgnoreImplicit() : nullptr; }

const Stmt* skipImplicitNodes(const Stmt* node) {
  const auto* expression = dyn_cast_or_null<Expr>(node);
  return expression != nullptr ? skipImplicitNodes(expression) : node;
}

const AstIndex::NodeInfo& AstIndex::getNodeInfo(const Stmt* node) const {
  static const NodeInfo emptyInfo;
  const auto entry = nodeInfos_.find(skipImplicitNodes(node));
  return entry != nodeInfos_.end() ? entry->second : emptyInfo;
}

Span AstIndex::getSpan(SourceRange range) const {
  uint32_t endAdjustment = 1;
  if (range.getBegin().isMacroID() || range.getEnd().isMacroID()) {
    range = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(range), ast.getSourceManager(), ast.getLangOpts())
                .getAsRange();
    endAdjustment = 0;
  }
  const auto begin = translationUnit_.getTextOffset(range.getBegin());
  const auto end = translationUnit_.getTextOffset(range.getEnd());
  if (!begin || !end || *end < *begin) return {};
  Span span = code.getTestCase().findTokensInRange(*begin, *end + endAdjustment);
  // Clang's range of `(float4)(0)` omits the closing parenthesis.
  while (span && code.getBracketDepth(span.end) > code.getBracketDepth(span.first) && code[span.end] == ")") ++span.end;
  return span;
}

Span AstIndex::getFullSpan(const Stmt* statement) const {
  Span span = this->getSpan(statement);
  if (!span) return {};
  const Stmt* last = statement;
  while (isa<IfStmt, ForStmt, WhileStmt, SwitchStmt, SwitchCase, LabelStmt, AttributedStmt>(last) &&
         !getNodeInfo(last).children.empty())
    last = getNodeInfo(last).children.back();
  if (!isa<CompoundStmt, DeclStmt, NullStmt>(last) && code[span.end] == ";") ++span.end;
  if (code.getToken(span.first).inDirective) // The span starts inside a directive such as `#pragma unroll`.
    while (!code.getToken(span.first).startsLine) --span.first;
  return span;
}

Span AstIndex::getFullSpan(const Decl* declaration) const {
  Span span = this->getSpan(declaration->getSourceRange());
  if (!span) return {};
  if (isa<AccessSpecDecl>(declaration)) return span;
  if (isa<ParmVarDecl, EnumConstantDecl>(declaration)) {
    while (code.isCode(span.first - 1) && !code.hasSpelling(span.first - 1, {",", "(", "{", ")"})) --span.first;
    return {span.first, code.findDelimiter(span.end, {",", ";"})};
  }
  for (uint32_t start = span.first - 1; code.isCode(start) && !code.getToken(start).inDirective; --start) {
    if (code.getBracketDepth(start + 1) < code.getBracketDepth(span.first) ||
        (code.getBracketDepth(start + 1) == code.getBracketDepth(span.first) &&
         code.hasSpelling(start, {";", "}", ":"})))
      break;
    const bool isAttribute = code[start] == "__attribute__" && code.getBracketSpan(start + 1).end == span.first;
    const bool isSpecifier =
        code.hasSpelling(start, {"kernel", "__kernel", "typedef", "static", "const", "constant", "__constant"});
    if (isAttribute || (isSpecifier && start + 1 == span.first)) span.first = start;
  }
  const auto* function = declaration->getAsFunction();
  const bool isFunctionDefinition = function != nullptr && function->doesThisDeclarationHaveABody();
  if (isFunctionDefinition || isa<NamespaceDecl, LinkageSpecDecl>(declaration)) return span;
  const uint32_t semicolon =
      code[span.getLastIndex()] == ";" ? span.getLastIndex() : code.findDelimiter(span.first, {";"});
  return {span.first, code[semicolon] == ";" ? semicolon + 1 : span.end};
}

Span AstIndex::getNameSpan(const NamedDecl* declaration) const {
  const Span span = declaration->getIdentifier() != nullptr ? this->getSpan(declaration->getLocation()) : Span{};
  return span && code[span.first] == std::string_view(declaration->getName()) ? span : Span{};
}

Span AstIndex::getDeclaratorSpan(const NamedDecl* declaration) const {
  const Span fullSpan = getFullSpan(declaration);
  const Span nameSpan = getNameSpan(declaration);
  if (!fullSpan || !nameSpan) return {};
  uint32_t first = fullSpan.first;
  for (uint32_t comma = code.findDelimiter(first, {","}); comma < nameSpan.first;
       comma = code.findDelimiter(first, {","}))
    first = comma + 1;
  const uint32_t end = std::min(code.findDelimiter(first, {",", ";"}), fullSpan.end);
  if (first != fullSpan.first) return {first, end};
  while (first < nameSpan.first && !code.hasSpelling(first, {"*", "&"}) &&
         !code.getBracketSpan(first).contains(nameSpan))
    first = std::max(first + 1, code.getBracketSpan(first).end);
  return {first, end};
}

bool AstIndex::isDeclaredAlone(const NamedDecl* declaration) const {
  const Span fullSpan = getFullSpan(declaration);
  return code.findDelimiter(fullSpan.first, {",", ";"}) + 1 >= fullSpan.end;
}

bool AstIndex::isBuiltIn(const Decl* declaration) const {
  return translationUnit_.isBuiltIn(declaration->getLocation());
}

Span AstIndex::getParameterListSpan(const FunctionDecl* function) const {
  const FunctionTypeLoc type = function->getFunctionTypeLoc();
  return type ? getSpan(type.getParensRange()) : Span{};
}

std::vector<const Stmt*> AstIndex::getSubtree(const Stmt* root) const {
  std::vector<const Stmt*> nodes{skipImplicitNodes(root)};
  for (size_t nodeIndex = 0; nodeIndex < nodes.size(); ++nodeIndex)
    llvm::append_range(nodes, getNodeInfo(nodes[nodeIndex]).children);
  return nodes;
}

llvm::ArrayRef<const Stmt*> AstIndex::getUses(const Decl* declaration) const {
  const auto entry = uses_.find(declaration->getCanonicalDecl());
  return entry != uses_.end() ? llvm::ArrayRef(entry->second) : llvm::ArrayRef<const Stmt*>();
}

llvm::ArrayRef<AstIndex::TypeUse> AstIndex::getTypeUses(const Decl* type) const {
  const auto entry = typeUses_.find(type->getCanonicalDecl());
  return entry != typeUses_.end() ? llvm::ArrayRef(entry->second) : llvm::ArrayRef<TypeUse>();
}

llvm::ArrayRef<const InitListExpr*> AstIndex::getInitializerLists(const RecordDecl* record) const {
  if (!initializerLists_)
    for (auto& byType = initializerLists_.emplace(); const auto* list : getNodes<InitListExpr>())
      byType[list->getType()->getAsRecordDecl()].push_back(list);
  return (*initializerLists_)[record];
}

std::vector<const CallExpr*> AstIndex::getCalls(const FunctionDecl* function) const {
  std::vector<const CallExpr*> callExpressions;
  for (const Stmt* use : getUses(function)) {
    const Stmt* ancestor = getParent(use);
    while (isa_and_nonnull<ParenExpr>(ancestor)) ancestor = getParent(ancestor);
    if (const auto* call = dyn_cast_or_null<CallExpr>(ancestor)) callExpressions.push_back(call);
  }
  return callExpressions;
}

} // namespace clreduce
