// Queries and edits on functions that several passes share. In each function, `index` is the AstIndex that contains the
// declarations.
#pragma once

#include "passes/frontend/cascading_delete_builder.h"

namespace clreduce {

/// Returns the function definitions in `index` whose bodies can be edited.
std::vector<const clang::FunctionDecl*> getFunctionDefinitions(const AstIndex& index);
/// Returns the `return` statements of `function`, excluding those in nested block literals and lambdas.
std::vector<const clang::ReturnStmt*> findReturnStatements(const AstIndex& index, const clang::FunctionDecl* function);
/// Returns true if `caller` is `callee`, or references it directly or through other functions.
bool callsTransitively(const AstIndex& index, const clang::FunctionDecl* caller, const clang::FunctionDecl* callee);
/// Returns the tokens before the name of `function`: its attributes, specifiers and return type.
Span getReturnTypeSpan(const AstIndex& index, const clang::FunctionDecl* function);

/// Adds edits to `builder` that remove the value from each `return` in `function`. A value of more than one token
/// remains as an expression statement.
void removeReturnValues(const AstIndex& index, const clang::FunctionDecl* function, EditBuilder& builder);
/// Adds edits to `builder` that append the parameter `declaration` to each declaration of `function`, and a zero of
/// `type` to each call. Invalidates `builder` if `type` has no such value or is illegal for a kernel parameter.
void addParameter(const AstIndex& index, const clang::FunctionDecl* function, clang::QualType type,
                  const Text& declaration, EditBuilder& builder);

} // namespace clreduce
