// Spelling, comparison and constants of OpenCL C types. In each function, `index` provides the ASTContext of the types.
#pragma once

#include "passes/frontend/ast_index.h"

namespace clreduce {

/// A callback that returns the name to print for a type or pointee type, or std::nullopt to print its structure.
using TypeNamer = llvm::function_ref<std::optional<std::string>(clang::QualType)>;

/// Returns the shortest OpenCL C declaration of `name` with `type`, without top-level qualifiers. If `name` is empty,
/// returns the type name. `findName`, if set, overrides the spelling of types.
std::string formatDeclaration(const AstIndex& index, clang::QualType type, const std::string& name = "",
                              TypeNamer findName = {});

/// Returns an expression for `value` (0 or 1) that has `type`. Returns std::nullopt if there is none, as for an image
/// type.
std::optional<std::string> makeTypedConstant(const AstIndex& index, clang::QualType type, int value = 0);
/// Like makeTypedConstant(), for a context that converts implicitly to `type`, such as an assignment, an argument or a
/// return value. Returns `value` as a plain literal if the literal converts implicitly to `type`.
std::optional<std::string> makeAssignableConstant(const AstIndex& index, clang::QualType type, int value = 0);

/// Returns true if `left` and `right` are equal, ignoring typedefs, top-level qualifiers and array decay.
bool isSameType(const AstIndex& index, clang::QualType left, clang::QualType right);
/// Returns true if assignment converts `sourceType` to `targetType` without a warning.
bool isImplicitlyConvertible(const AstIndex& index, clang::QualType sourceType, clang::QualType targetType);
/// Returns true if OpenCL C allows a kernel parameter of `type`.
bool canBeKernelParameter(clang::QualType type);
/// Returns the number of components of `type`, or 1 if it is not a vector.
inline unsigned getVectorWidth(clang::QualType type) {
  return type->isVectorType() ? type->castAs<clang::VectorType>()->getNumElements() : 1;
}

/// Returns the selector for `components` of a vector with `baseWidth` components, such as `xz` or `s0a`.
std::string formatSwizzleSelector(llvm::ArrayRef<uint32_t> components, unsigned baseWidth);
/// Returns the tokens of the definition `tag`, from its keyword through its closing brace.
inline Span getTagDefinitionSpan(const AstIndex& index, const clang::TagDecl* tag) {
  return index.getSpan({tag->getBeginLoc(), tag->getBraceRange().getEnd()});
}

/// An identifier that contains a type, such as `float`, `uint4` or `convert_int2_sat`, split into its components.
struct TypeSpelling {
  std::string prefix, element, width, suffix;

  /// Splits `identifier`. Returns std::nullopt if it is not an arithmetic type, a conversion, or a vector load or
  /// store.
  static std::optional<TypeSpelling> parse(std::string_view identifier);
  std::string toString() const { return prefix + element + width + suffix; }
};

/// Returns the span and the components of each identifier in `code` that TypeSpelling::parse() accepts.
std::vector<std::pair<Span, TypeSpelling>> findTypeSpellings(const TokenStream& code);

} // namespace clreduce
