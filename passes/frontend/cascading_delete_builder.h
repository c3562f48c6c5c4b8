// Cascading deletion: deletes an AST node and, transitively, the code that depends on it.
#pragma once

#include "passes/frontend/ast_index.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace clreduce {

/// An EditBuilder whose deletions cascade to dependent code, so that the result still compiles. Each public operation
/// returns `*this`.
class CascadingDeleteBuilder : public EditBuilder {
public:
  /// Starts an edit with the given `kind` of the translation unit that `index` describes.
  explicit CascadingDeleteBuilder(const AstIndex& index, EditKind kind = EditKind::Delete)
      : EditBuilder(index.code, kind), index_(index) {}

  /// Deletes `declaration`, a function, variable, parameter, field, enumerator or type, and its uses.
  CascadingDeleteBuilder& removeDeclaration(const clang::Decl* declaration);
  /// Deletes `declaration` and its redeclarations, but not its uses. Also deletes the call arguments of a parameter and
  /// the initializers of a field.
  CascadingDeleteBuilder& removeDeclarationText(const clang::Decl* declaration);
  /// Deletes each use of `declaration`, or replaces it with a constant.
  CascadingDeleteBuilder& removeUses(const clang::Decl* declaration);
  /// Deletes `statement`, the uses of its declarations, and the `goto` statements that jump into it.
  CascadingDeleteBuilder& removeStatement(const clang::Stmt* statement);
  /// Replaces `expression` with a constant. If the parent node requires `expression` as its operand, replaces or
  /// deletes the parent instead.
  CascadingDeleteBuilder& removeExpression(const clang::Expr* expression);
  /// Deletes the `break` and `continue` statements and the `case` labels that belong to `loopOrSwitch`.
  CascadingDeleteBuilder& removeJumps(const clang::Stmt* loopOrSwitch);

private:
  void removeStatementText(const clang::Stmt* statement);
  void removeParameterText(const clang::ParmVarDecl* parameter);
  void removeFieldInitializers(const clang::FieldDecl* field);

  const AstIndex& index_;
  llvm::SmallPtrSet<const clang::Decl*, 8> removed_;
};

} // namespace clreduce
