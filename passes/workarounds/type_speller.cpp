#include "passes/workarounds/type_speller.h"

namespace clreduce {

using namespace clang;

TypeSpeller::TypeSpeller(const AstIndex& index) : index_(index) {
  for (const auto* alias : index.getNodes<TypedefNameDecl>())
    typedefsByName_[alias->getName()].insert(alias->getUnderlyingType().getCanonicalType().getTypePtr());
  for (const auto* tag : index.getNodes<TagDecl>())
    if (tag->getIdentifier() != nullptr)
      tagsByName_[tag->getName()].insert(
          index.ast.getTypeDeclType(cast<TypeDecl>(tag)).getCanonicalType().getTypePtr());
}

bool TypeSpeller::isAmbiguous(const NamedDecl* declaration) const {
  const auto& typesByName = isa<TagDecl>(declaration) ? tagsByName_ : typedefsByName_;
  const auto types =
      declaration->getIdentifier() != nullptr ? typesByName.find(declaration->getName()) : typesByName.end();
  return types != typesByName.end() && types->second.size() > 1;
}

std::optional<std::string> TypeSpeller::spellType(QualType type, const std::string& name) const {
  bool isExact = true;
  bool isOutermost = true;
  std::string text = formatDeclaration(index_, type, name, [&](QualType nestedType) -> std::optional<std::string> {
    const bool isPointee = !std::exchange(isOutermost, false);
    for (const auto* alias = nestedType->getAs<TypedefType>(); alias != nullptr;
         alias = alias->desugar()->getAs<TypedefType>()) {
      const TypedefNameDecl* declaration = alias->getDecl();
      const Qualifiers qualifiers = declaration->getUnderlyingType().getCanonicalType().getQualifiers();
      const bool hasConflictingQualifiers = isPointee ? qualifiers.hasAddressSpace() : !qualifiers.empty();
      if (!hasConflictingQualifiers && !isAmbiguous(declaration) && !declaration->getName().starts_with("__"))
        return declaration->getNameAsString();
      if (isPointee && declaration->hasAttrs()) isExact = false;
    }
    const TagDecl* tag = nestedType->getAsTagDecl();
    const TypedefNameDecl* nameOfAnonymousTag = tag != nullptr ? tag->getTypedefNameForAnonDecl() : nullptr;
    if (tag != nullptr && isAmbiguous(nameOfAnonymousTag != nullptr ? cast<NamedDecl>(nameOfAnonymousTag) : tag))
      isExact = false;
    return std::nullopt;
  });
  return isExact ? std::optional(std::move(text)) : std::nullopt;
}

} // namespace clreduce
