// Builds an AstIndex in a single AST traversal. RecursiveASTVisitor is slow to compile, so this file contains nothing
// else.
#include "passes/frontend/ast_index.h"
#include "passes/frontend/translation_unit.h"

#include <clang/AST/RecursiveASTVisitor.h>
#include <llvm/Support/SaveAndRestore.h>

namespace clreduce {

using namespace clang;

// NOLINTBEGIN(readability-identifier-naming): RecursiveASTVisitor requires these method names
class AstIndex::Builder : public RecursiveASTVisitor<Builder> {
public:
  explicit Builder(AstIndex& index) : index_(index) {}

  bool TraverseDecl(Decl* declaration) {
    if (declaration == nullptr ||
        (!isa<TranslationUnitDecl>(declaration) && index_.translationUnit_.isBuiltIn(declaration->getLocation())))
      return true;
    if (!declaration->isImplicit() && index_.getSpan(declaration->getSourceRange()))
      index_.declarations_.push_back(declaration);
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    const llvm::SaveAndRestore<const Decl*> savedOwner(owner_, declaration);
    const llvm::SaveAndRestore<const FunctionDecl*> savedFunction(function_,
                                                                  function != nullptr ? function : function_);
    const llvm::SaveAndRestore<size_t> savedDepth(outerAncestorCount_, ancestors_.size());
    return RecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool dataTraverseStmtPre(Stmt* node) {
    if (skipImplicitNodes(node) != node) return true;
    if (!index_.nodeInfos_.try_emplace(node, NodeInfo{getCurrentParent(), owner_, function_}).second) return false;
    if (!ancestors_.empty()) index_.nodeInfos_[ancestors_.back()].children.push_back(node);
    if (index_.getSpan(node)) index_.statements_.push_back(node);
    ancestors_.push_back(node);
    return true;
  }

  bool dataTraverseStmtPost(Stmt* node) {
    if (skipImplicitNodes(node) == node) ancestors_.pop_back();
    return true;
  }

  bool VisitDeclStmt(DeclStmt* statement) {
    for (const Decl* local : statement->decls()) index_.declStmts_[local] = statement;
    return true;
  }
  bool VisitVarDecl(VarDecl* variable) {
    if (variable->getType()->isSamplerT() && variable->hasInit())
      samplers_[skipImplicitNodes(variable->getInit())] = variable;
    return true;
  }
  /// Restores the reference to a constant sampler in the arguments of `call`. Clang replaces such a reference with the
  /// sampler's initializer.
  bool VisitCallExpr(CallExpr* call) {
    for (unsigned argumentIndex = 0; argumentIndex < call->getNumArgs(); ++argumentIndex) {
      VarDecl* sampler = samplers_.lookup(skipImplicitNodes(call->getArg(argumentIndex)));
      const Span span = sampler != nullptr && call->getRParenLoc().isFileID() ? index_.getSpan(call) : Span{};
      const std::vector<Span> argumentSpans =
          span ? index_.code.splitAtCommas(index_.code.getBracketSpan(span.first + 1)) : std::vector<Span>{};
      if (argumentIndex >= argumentSpans.size()) continue;
      const auto distanceToClosingParen =
          static_cast<int>(index_.code.getToken(span.getLastIndex()).begin -
                           index_.code.getToken(argumentSpans[argumentIndex].first).begin);
      call->setArg(argumentIndex, DeclRefExpr::Create(index_.ast, {}, {}, sampler, false,
                                                      call->getRParenLoc().getLocWithOffset(-distanceToClosingParen),
                                                      sampler->getType(), VK_LValue));
    }
    return true;
  }
  bool VisitDeclRefExpr(DeclRefExpr* use) { return recordUse(use->getDecl(), use); }
  bool VisitMemberExpr(MemberExpr* use) { return recordUse(use->getMemberDecl(), use); }
  bool VisitGotoStmt(GotoStmt* use) { return recordUse(use->getLabel(), use); }
  bool VisitTypedefTypeLoc(TypedefTypeLoc use) { return recordUse(use.getTypePtr()->getDecl(), use.getSourceRange()); }
  bool VisitTypeLoc(TypeLoc use) {
    const auto tag = use.getAs<TagTypeLoc>();
    // A struct that is defined in a cast or a compound literal has no DeclStmt, so it must be traversed here.
    if (tag && tag.isDefinition() && isa_and_nonnull<Expr>(getCurrentParent())) return TraverseDecl(tag.getDecl());
    return !tag || tag.isDefinition() || recordUse(tag.getDecl(), use.getSourceRange());
  }

private:
  const Stmt* getCurrentParent() const { return ancestors_.size() > outerAncestorCount_ ? ancestors_.back() : nullptr; }

  bool recordUse(const Decl* declaration, const Stmt* use) {
    index_.uses_[declaration->getCanonicalDecl()].push_back(use);
    return true;
  }

  bool recordUse(const Decl* type, SourceRange range) {
    if (!index_.translationUnit_.isBuiltIn(type->getLocation()))
      index_.typeUses_[type->getCanonicalDecl()].push_back(
          {index_.getSpan(range), owner_, dyn_cast_or_null<Expr>(getCurrentParent())});
    return true;
  }

  AstIndex& index_;
  llvm::DenseMap<const Expr*, VarDecl*> samplers_; ///< Maps the initializer of a sampler variable to that variable.
  std::vector<const Stmt*> ancestors_;
  size_t outerAncestorCount_ = 0; ///< The number of elements of `ancestors_` outside the current declaration.
  const Decl* owner_ = nullptr;
  const FunctionDecl* function_ = nullptr;
};
// NOLINTEND(readability-identifier-naming)

AstIndex::AstIndex(const TokenStream& tokens, TranslationUnit& translationUnit)
    : code(tokens), ast(translationUnit.getCompiler().getASTContext()), translationUnit_(translationUnit) {
  Builder(*this).TraverseAST(ast);
}

} // namespace clreduce
