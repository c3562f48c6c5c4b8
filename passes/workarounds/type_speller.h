// Prints types for the declarations and casts that workaround rewrites generate.
#pragma once

#include "passes/frontend/type_utils.h"

#include <llvm/ADT/StringMap.h>

namespace clreduce {

/// Prints types with the user's typedef names, which may have `aligned` and `may_alias` attributes.
class TypeSpeller {
public:
  /// Collects the typedef and tag names in `index`, which must outlive this object.
  explicit TypeSpeller(const AstIndex& index);

  /// Returns the declaration of `name` with `type`, without the outermost qualifiers. Returns `std::nullopt` if that
  /// would lose an attribute, or use a name that has different meanings in different scopes.
  std::optional<std::string> spellType(clang::QualType type, const std::string& name = "") const;

private:
  /// Returns true if the name of `declaration` denotes different types in different scopes.
  bool isAmbiguous(const clang::NamedDecl* declaration) const;

  const AstIndex& index_;
  llvm::StringMap<std::set<const clang::Type*>> typedefsByName_, tagsByName_;
};

} // namespace clreduce
