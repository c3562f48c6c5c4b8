// Queries about the syntactic context of an expression: what its parent requires of it, and what may replace it. In
// each function, `index` is the AstIndex that contains the nodes.
#pragma once

#include "passes/frontend/ast_index.h"

namespace clreduce {

/// Returns the nearest ancestor of `node` that is not a ParenExpr, or null if there is none.
const clang::Stmt* getParentIgnoringParens(const AstIndex& index, const clang::Stmt* node);
/// Returns the outermost ParenExpr directly around `expression`, or `expression` if it has no parentheses.
const clang::Expr* getOutermostParens(const AstIndex& index, const clang::Expr* expression);

/// Returns true if `node` is in statement position, rather than an operand, a condition or a return value.
bool isUsedAsStatement(const AstIndex& index, const clang::Stmt* node);
/// Returns `node` or its nearest ancestor that is a direct child of a compound statement, or null if there is none.
const clang::Stmt* findEnclosingBlockItem(const AstIndex& index, const clang::Stmt* node);
/// Returns true if the value of `expression` is discarded.
bool isValueUnused(const AstIndex& index, const clang::Expr* expression);
/// Returns true if `expression`, or a member or component of it, is assigned, incremented or decremented, has its
/// address taken, or is an `asm` operand.
bool mustBeLvalue(const AstIndex& index, const clang::Expr* expression);
/// Returns true if an arbitrary value cannot replace `expression`: it is a callee, a `case` value, an array size or a
/// similar constant, an initializer list or a string literal.
bool isFixedOperand(const AstIndex& index, const clang::Expr* expression);
/// Returns true if the context of `expression` requires a constant expression.
bool mustBeConstant(const AstIndex& index, const clang::Expr* expression);

/// Returns true if an expression of `type` can replace `target`.
bool acceptsType(const AstIndex& index, const clang::Expr* target, clang::QualType type);
/// Returns the shortest spelling of `value` (0 or 1) that can replace `target`, or std::nullopt if there is none.
std::optional<std::string> makeReplacementConstant(const AstIndex& index, const clang::Expr* target, int value = 0);

/// Returns true if operator precedence requires parentheses around `expression` when it replaces `target`.
bool needsParentheses(const AstIndex& index, const clang::Expr* expression, const clang::Expr* target);
/// Returns the text of `expression`, parenthesized if that is required for it to replace `target`.
Text copyExpression(const AstIndex& index, const clang::Expr* expression, const clang::Expr* target);

/// Returns the first of `v`, `*v` and `v.x` that can replace `target`, with `v` the name of `variable`. Returns
/// std::nullopt if none can, or if `variable` is not in scope at `target`.
std::optional<std::string> makeVariableReference(const AstIndex& index, const clang::Expr* target,
                                                 const clang::VarDecl* variable);

/// Returns true if `declaration`, which may be null, is a kernel function.
bool isKernel(const clang::Decl* declaration);
/// Returns the function that declares the parameter or variable `local`, or null if its context is not a function.
const clang::FunctionDecl* getParentFunction(const clang::Decl* local);
/// Returns true if `node` calls a built-in function. Clang resolves such a call by the exact types of its arguments.
bool isBuiltInCall(const AstIndex& index, const clang::Stmt* node);

} // namespace clreduce
