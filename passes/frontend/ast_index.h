// An index of one translation unit for AST passes: parent links, use lists, and the mapping from AST nodes to token
// spans.
#pragma once

#include "passes/frontend/token_stream.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/TypeLoc.h>

namespace clreduce {

class TranslationUnit;

/// The AST nodes of one translation unit, mapped to tokens. Implicit nodes, such as implicit casts, are omitted. A
/// function that returns a Span returns an empty one if the code cannot be edited.
class AstIndex {
public:
  /// Indexes the AST of `translationUnit`, which was parsed from `tokens`. Both must outlive the index.
  AstIndex(const TokenStream& tokens, TranslationUnit& translationUnit);

  const TokenStream& code;
  clang::ASTContext& ast;

  /// Returns the editable statements, expressions or declarations of class `Node`, in preorder.
  template <class Node> std::vector<const Node*> getNodes() const {
    std::vector<const Node*> matches;
    const auto collectMatches = [&](const auto& nodes) {
      for (const auto* node : nodes)
        if (const auto* match = llvm::dyn_cast<Node>(node)) matches.push_back(match);
    };
    if constexpr (std::is_base_of_v<clang::Stmt, Node>)
      collectMatches(statements_);
    else
      collectMatches(declarations_);
    return matches;
  }

  /// Returns the tokens of `range`.
  Span getSpan(clang::SourceRange range) const;
  /// Returns the tokens of `node`, which may be null.
  Span getSpan(const clang::Stmt* node) const { return node != nullptr ? getSpan(node->getSourceRange()) : Span{}; }
  /// Returns the tokens of `statement`, including its semicolon and a preceding loop pragma.
  Span getFullSpan(const clang::Stmt* statement) const;
  /// Returns the tokens of `declaration`, including its attributes, its semicolon and the other declarators of its
  /// group.
  Span getFullSpan(const clang::Decl* declaration) const;
  /// Returns the tokens of `declaration` from the `*` or `&` before its name to the end of its initializer.
  Span getDeclaratorSpan(const clang::NamedDecl* declaration) const;
  /// Returns true if `declaration` is the only declarator in its group.
  bool isDeclaredAlone(const clang::NamedDecl* declaration) const;
  /// Returns the token that spells the name of `declaration`.
  Span getNameSpan(const clang::NamedDecl* declaration) const;
  /// Returns the parameter list of `function`, including its parentheses.
  Span getParameterListSpan(const clang::FunctionDecl* function) const;

  /// Returns true if `declaration` is an OpenCL built-in.
  bool isBuiltIn(const clang::Decl* declaration) const;

  /// Returns the parent of `node`, or null if `node` is a function body, an initializer or an array size.
  const clang::Stmt* getParent(const clang::Stmt* node) const { return getNodeInfo(node).parent; }
  /// Returns the explicit children of `node`.
  std::vector<const clang::Stmt*> getChildren(const clang::Stmt* node) const { return getNodeInfo(node).children; }
  /// Returns the innermost declaration that contains `node`.
  const clang::Decl* getEnclosingDecl(const clang::Stmt* node) const { return getNodeInfo(node).owner; }
  /// Returns the innermost function that contains `node`, or null if there is none.
  const clang::FunctionDecl* getEnclosingFunction(const clang::Stmt* node) const { return getNodeInfo(node).function; }
  /// Returns the statement that declares `local`, or null if `local` is not a local declaration.
  const clang::DeclStmt* getDeclStmt(const clang::Decl* local) const { return declStmts_.lookup(local); }
  /// Returns `root` and all its descendants, in breadth-first order.
  std::vector<const clang::Stmt*> getSubtree(const clang::Stmt* root) const;

  /// Returns the references to `declaration`, a variable, function, field or enumerator. For a label, returns its
  /// `goto` statements.
  llvm::ArrayRef<const clang::Stmt*> getUses(const clang::Decl* declaration) const;
  /// Returns the call expressions whose direct operand is a reference to `function`.
  std::vector<const clang::CallExpr*> getCalls(const clang::FunctionDecl* function) const;

  /// Returns the initializer lists whose type is `record`.
  llvm::ArrayRef<const clang::InitListExpr*> getInitializerLists(const clang::RecordDecl* record) const;

  /// A reference to a named type, and the innermost declaration that contains it.
  struct TypeUse {
    Span span;
    const clang::Decl* owner = nullptr;
    const clang::Expr* expression = nullptr; ///< The enclosing cast or `sizeof`, if any.
  };
  /// Returns the references to `type`, a typedef or a tag, excluding the tag's definition.
  llvm::ArrayRef<TypeUse> getTypeUses(const clang::Decl* type) const;

private:
  class Builder;
  struct NodeInfo {
    const clang::Stmt* parent = nullptr;
    const clang::Decl* owner = nullptr;
    const clang::FunctionDecl* function = nullptr;
    std::vector<const clang::Stmt*> children{};
  };
  const NodeInfo& getNodeInfo(const clang::Stmt* node) const;

  const TranslationUnit& translationUnit_;
  std::vector<const clang::Stmt*> statements_;
  std::vector<const clang::Decl*> declarations_;
  llvm::DenseMap<const clang::Stmt*, NodeInfo> nodeInfos_;
  llvm::DenseMap<const clang::Decl*, const clang::DeclStmt*> declStmts_;
  llvm::DenseMap<const clang::Decl*, std::vector<const clang::Stmt*>> uses_;
  llvm::DenseMap<const clang::Decl*, std::vector<TypeUse>> typeUses_;
  mutable std::optional<std::map<const clang::RecordDecl*, std::vector<const clang::InitListExpr*>>> initializerLists_;
};

/// Returns `node`, which may be null, without its implicit wrapper nodes. This is the node that AstIndex stores.
const clang::Stmt* skipImplicitNodes(const clang::Stmt* node);
const clang::Expr* skipImplicitNodes(const clang::Expr* node);

/// Returns true if `node` is a `for`, `while` or `do` statement.
inline bool isLoop(const clang::Stmt* node) { return llvm::isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(node); }

} // namespace clreduce
