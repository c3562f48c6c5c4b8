#include "passes/frontend/type_utils.h"

#include <fmt/format.h>
#include <llvm/Support/Regex.h>

namespace clreduce {

using namespace clang;

namespace {

/// Returns the qualifiers and the address space of `type`, each followed by a space.
std::string formatTypeQualifiers(const AstIndex& index, QualType type) {
  std::string qualifiers =
      std::string(type.isConstQualified() ? "const " : "") + (type.isVolatileQualified() ? "volatile " : "");
  switch (type.getAddressSpace()) {
  case LangAS::opencl_global: return qualifiers + "global ";
  case LangAS::opencl_local: return qualifiers + "local ";
  case LangAS::opencl_constant: return qualifiers + "constant ";
  case LangAS::opencl_private:
    return qualifiers + (index.ast.getLangOpts().OpenCLGenericAddressSpace ? "private " : "");
  default: return qualifiers;
  }
}

/// Returns the shortest unqualified name of `type`, which is neither a pointer nor an array.
std::string formatBaseTypeName(const AstIndex& index, QualType type) {
  if (const auto* vector = type->getAs<VectorType>())
    return formatBaseTypeName(index, vector->getElementType()) + std::to_string(vector->getNumElements());
  // Atomic and opaque types can only be spelled by their typedef name.
  const bool needsSugar =
      type->isAtomicType() || (type->isRecordType() && !index.getSpan(type->getAsTagDecl()->getLocation()));
  std::string name =
      (needsSugar ? type : type.getCanonicalType()).getUnqualifiedType().getAsString(index.ast.getPrintingPolicy());
  if (name.starts_with("unsigned ")) return "u" + name.substr(name.find(' ') + 1);
  if (name == "signed char") return "char";
  return name == "_Bool" ? "bool" : name;
}

/// Returns the declaration of the declarator `inner` with `type` and the top-level `qualifiers`.
std::string formatQualifiedDeclaration(const AstIndex& index, QualType type, const std::string& inner,
                                       const std::string& qualifiers, TypeNamer findName) {
  const std::string declarator = inner.empty() ? "" : " " + inner;
  if (const auto name = findName ? findName(type) : std::nullopt) return qualifiers + *name + declarator;
  if (const auto* pointer = type->getAs<PointerType>()) {
    const QualType pointee = pointer->getPointeeType();
    const std::string pointerDeclarator = "*" + qualifiers + inner;
    return formatQualifiedDeclaration(index, pointee,
                                      pointee->isArrayType() ? "(" + pointerDeclarator + ")" : pointerDeclarator,
                                      formatTypeQualifiers(index, pointee), findName);
  }
  if (const ArrayType* array = index.ast.getAsArrayType(type)) {
    const auto* constantArray = dyn_cast<ConstantArrayType>(array);
    return formatQualifiedDeclaration(
        index, array->getElementType(),
        fmt::format("{}[{}]", inner, constantArray != nullptr ? std::to_string(constantArray->getZExtSize()) : ""),
        qualifiers, findName);
  }
  return qualifiers + formatBaseTypeName(index, type) + declarator;
}

bool isArithmeticOrEnumType(QualType type) { return type->isArithmeticType() || type->isEnumeralType(); }

} // namespace

std::string formatDeclaration(const AstIndex& index, QualType type, const std::string& name, TypeNamer findName) {
  return formatQualifiedDeclaration(index, type, name, "", findName);
}

std::optional<std::string> makeTypedConstant(const AstIndex& index, QualType type, int value) {
  if (type->isArrayType()) type = index.ast.getArrayDecayedType(type);
  if (type->isEnumeralType()) return std::to_string(value);
  if (const auto* builtin = type->getAs<BuiltinType>()) {
    switch (builtin->getKind()) {
    case BuiltinType::Int:
    case BuiltinType::Bool: return std::to_string(value);
    case BuiltinType::UInt: return fmt::format("{}u", value);
    case BuiltinType::Long: return fmt::format("{}L", value);
    case BuiltinType::ULong: return fmt::format("{}UL", value);
    case BuiltinType::Float: return fmt::format("{}.0f", value);
    case BuiltinType::Double: return fmt::format("{}.0", value);
    default: break;
    }
  }
  const bool isNullPointer = type->isPointerType() && value == 0;
  if (isArithmeticOrEnumType(type) || type->isVectorType() || isNullPointer)
    return fmt::format("({}){}", formatDeclaration(index, type), value);
  const RecordDecl* record = type->getAsRecordDecl();
  if (record == nullptr || value != 0) return std::nullopt;
  const bool hasName = record->getIdentifier() != nullptr || record->getTypedefNameForAnonDecl() != nullptr;
  if (!record->isCompleteDefinition() || !hasName) return std::nullopt;
  return fmt::format("({}){{{}}}", formatDeclaration(index, type), record->field_empty() ? "" : "0");
}

std::optional<std::string> makeAssignableConstant(const AstIndex& index, QualType type, int value) {
  const bool isNullPointer = (type->isPointerType() || type->isArrayType()) && value == 0;
  if (isArithmeticOrEnumType(type) || type->isVectorType() || isNullPointer) return std::to_string(value);
  return makeTypedConstant(index, type, value);
}

bool isSameType(const AstIndex& index, QualType left, QualType right) {
  const auto decayArray = [&](QualType type) {
    return type->isArrayType() ? index.ast.getArrayDecayedType(type) : type;
  };
  return clang::ASTContext::hasSameUnqualifiedType(decayArray(left), decayArray(right));
}

bool isImplicitlyConvertible(const AstIndex& index, QualType sourceType, QualType targetType) {
  if (const auto* vector = targetType->getAs<VectorType>(); vector != nullptr && isArithmeticOrEnumType(sourceType))
    return true;
  return isSameType(index, sourceType, targetType) ||
         (isArithmeticOrEnumType(sourceType) && isArithmeticOrEnumType(targetType));
}

bool canBeKernelParameter(QualType type) {
  if (const auto* pointer = type->getAs<PointerType>()) {
    const QualType pointee = pointer->getPointeeType();
    return !pointee->isPointerType() &&
           llvm::is_contained({LangAS::opencl_global, LangAS::opencl_local, LangAS::opencl_constant},
                              pointee.getAddressSpace());
  }
  if (const RecordDecl* record = type->getAsRecordDecl())
    return llvm::none_of(record->fields(), [](const FieldDecl* field) { return field->getType()->isPointerType(); });
  return !type->isBooleanType() && !type->isHalfType() && !type->isArrayType() && !type->isEventT() &&
         !type->isBlockPointerType();
}

std::optional<TypeSpelling> TypeSpelling::parse(std::string_view identifier) {
  static const llvm::Regex typePattern(
      "^(convert_|as_)?(u?char|u?short|u?int|u?long|half|float|double)(2|3|4|8|16)?(_sat.*|_rt.)?$");
  static const llvm::Regex loadStorePattern("^(vload|vstore)(_)?(2|3|4|8|16)(_)?$");
  llvm::SmallVector<llvm::StringRef> parts;
  if (!typePattern.match(identifier, &parts) && !loadStorePattern.match(identifier, &parts)) return std::nullopt;
  return TypeSpelling{parts[1].str(), parts[2].str(), parts[3].str(), parts[4].str()};
}

std::vector<std::pair<Span, TypeSpelling>> findTypeSpellings(const TokenStream& code) {
  std::vector<std::pair<Span, TypeSpelling>> spellings;
  for (uint32_t token = 0; token < code.size(); ++token)
    if (code.hasKind(token, TokenKind::Word))
      if (auto spelling = TypeSpelling::parse(code[token]))
        spellings.emplace_back(Span::fromToken(token), std::move(*spelling));
  return spellings;
}

std::string formatSwizzleSelector(llvm::ArrayRef<uint32_t> components, unsigned baseWidth) {
  const bool requiresNumericIndices = baseWidth > 4 || components.size() > 4;
  const std::string_view componentNames = requiresNumericIndices ? "0123456789abcdef" : "xyzw";
  std::string selector = requiresNumericIndices ? "s" : "";
  for (const uint32_t component : components) selector += componentNames[component];
  return selector;
}

} // namespace clreduce
