// Legality checks and naming utilities for the workaround rewrites, which must preserve the semantics of the program.
#pragma once

#include "passes/frontend/expression_context.h"
#include "passes/frontend/type_utils.h"

#include <fmt/format.h>

namespace clreduce {

/// Returns the series key of a rewrite. Edits with equal keys apply the same transformation to similar code. `variant`
/// distinguishes the transformations that a pass generates for one site, and `category` classifies the code at the
/// site.
uint64_t makeRewriteKey(unsigned variant, std::string_view category = "");

/// Returns `root` and all of its descendants. Unlike the subtrees of `AstIndex`, the result includes initializers,
/// block bodies and implicit conversions.
std::vector<const clang::Stmt*> getDescendants(const clang::Stmt* root);

/// Returns true if `expression` contains no side effect, volatile or atomic access, or statement. Its evaluation can
/// then be duplicated, reordered or omitted.
bool isPure(const AstIndex& index, const clang::Expr* expression);

/// Returns true if `type`, or one of its members or elements, is volatile or atomic.
bool hasVolatilePart(const AstIndex& index, clang::QualType type);

/// Returns true if `statement` contains a non-vector compound literal. Enclosing `statement` in braces would shorten
/// the lifetime of that object.
bool createsLiteralObject(const clang::Stmt* statement);

/// Returns true if `expression` is a floating-point multiplication that the compiler may fuse with the enclosing
/// addition or subtraction.
bool isFusableProduct(const AstIndex& index, const clang::Expr* expression);

/// Returns true if `subexpression` can be evaluated before `statement`: it is evaluated unconditionally, and no side
/// effect of `statement` precedes it.
bool canHoistBeforeStatement(const AstIndex& index, const clang::Expr* subexpression, const clang::Stmt* statement);

/// Returns true if the expression `use` is only read. Always returns false in C++, where a reference may bind to it.
bool isReadOnlyUse(const AstIndex& index, const clang::Expr* use);

/// Returns true if `expression` is evaluated at run time in a function. Returns false in a constant expression, an
/// unevaluated operand such as that of `sizeof`, or an attribute.
bool isEvaluatedAtRunTime(const AstIndex& index, const clang::Expr* expression);

/// Returns true if a plain pointer can access `object`: it is not reached through a packed struct, a typedef with a
/// smaller alignment, or a type with `may_alias`.
bool allowsPlainAccess(const AstIndex& index, const clang::Expr* object);

/// Returns true if `type` is `size_t` or another integer type whose width depends on the target.
bool isSizeType(const AstIndex& index, clang::QualType type);

/// Returns true if the type of `expression` may derive from `size_t` or another integer type of target-dependent width.
bool mayBeSizeType(const AstIndex& index, const clang::Expr* expression);

/// Returns true if the precision of `expression` is determined only by a literal without a suffix. Such a literal is a
/// `float` on a device without `double` and under `-cl-single-precision-constant`.
bool hasPrecisionOfLiteral(const AstIndex& index, const clang::Expr* expression);

/// Adds a dependency on the language version to `builder`. The version determines whether a pointer without an address
/// space is generic.
void dependOnDefaultAddressSpace(EditBuilder& builder);

/// Returns true if `code` uses `static`, and therefore cannot be built as OpenCL C 1.1.
bool usesStaticKeyword(const TokenStream& code);

/// Returns `baseName` with underscores appended until it does not occur in `code`.
std::string makeUniqueIdentifier(const TokenStream& code, const std::string& baseName);

/// Returns the selector for `componentIndex` of `type`, such as `.s3`, or an empty string if `type` is a scalar.
std::string getComponentSelector(clang::QualType type, unsigned componentIndex);

} // namespace clreduce
