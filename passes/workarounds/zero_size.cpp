// Adds a member to an empty struct, or removes a zero-length array member. This preserves semantics if no observable
// layout changes. An empty struct must not be an operand of `sizeof`, a kernel argument, a member of another struct or
// subject to pointer arithmetic. An array must be the last member and be accessed through a pointer.
//   Before: struct {};
//   After:  struct { char unused; };
#include "passes/workarounds/safety.h"
#include "passes/workarounds/type_speller.h"

#include <clang/AST/RecordLayout.h>
#include <llvm/ADT/Sequence.h>

namespace clreduce::pass {

using namespace clang;

namespace {

/// Adds edits that add a member to the empty struct `record`, unless the program depends on its size.
void padEmptyStruct(const AstIndex& index, const RecordDecl* record, EditCollector& edits) {
  const auto isRecordOrArray = [&](QualType type) {
    return type->getBaseElementTypeUnsafe()->getAsRecordDecl() == record;
  };
  const auto isPointerToRecord = [&](QualType type) {
    return type->isPointerType() && isRecordOrArray(type->getPointeeType());
  };
  EditBuilder builder(index.code);
  // Code that is inactive in this build could obtain the size of `record` through any of these names.
  const auto dependOnUses = [&](const NamedDecl* declaration) {
    if (declaration->getIdentifier() != nullptr)
      builder.addDependency(Dependency::Kind::Uses, {}, declaration->getNameAsString());
  };
  dependOnUses(record);
  for (const auto* alias : index.getNodes<TypedefNameDecl>())
    if (isRecordOrArray(alias->getUnderlyingType()) || isPointerToRecord(alias->getUnderlyingType()))
      dependOnUses(alias);
  for (const auto* declaration : index.getNodes<DeclaratorDecl>()) {
    if (isRecordOrArray(declaration->getType()) &&
        (isa<FieldDecl>(declaration) || (isa<ParmVarDecl>(declaration) && isKernel(getParentFunction(declaration)))))
      return;
    if (isRecordOrArray(declaration->getType()) || isPointerToRecord(declaration->getType())) dependOnUses(declaration);
  }
  for (const auto* node : index.getNodes<Expr>()) {
    const auto* sizeQuery = dyn_cast<UnaryExprOrTypeTraitExpr>(node);
    const Stmt* parent = getParentIgnoringParens(index, node);
    const auto* binary = dyn_cast_or_null<BinaryOperator>(parent);
    const bool readsSize = sizeQuery != nullptr && isRecordOrArray(sizeQuery->getTypeOfArgument());
    const bool isRecordAddress =
        isPointerToRecord(node->getType()) ||
        (node->getType()->isArrayType() && isRecordOrArray(node->getType()) && binary != nullptr);
    const bool mayBePointerArithmetic =
        isa_and_nonnull<ArraySubscriptExpr, UnaryOperator>(parent) ||
        (binary != nullptr && !binary->isEqualityOp() && binary->getOpcode() != BO_Assign);
    if (readsSize || (isRecordAddress && mayBePointerArithmetic)) return;
  }
  builder.addDependency(Dependency::Kind::Tokens, index.getSpan(record->getBraceRange()));
  edits.add(builder.insertAfter(index.getSpan(record->getBraceRange()).first, " char unused;"),
            makeRewriteKey(0, "struct"));
}

/// Returns true if the size of `type` is the same on all targets.
bool hasPortableSize(const AstIndex& index, QualType type) {
  const QualType element = index.ast.getBaseElementType(type);
  const RecordDecl* record = element->getAsRecordDecl();
  if (record == nullptr) return (element->isArithmeticType() || element->isVectorType()) && !isSizeType(index, element);
  const Span definition = index.getFullSpan(record);
  return llvm::none_of(llvm::seq(definition.first, definition.end),
                       [&](uint32_t token) { return index.code[token] == "sizeof"; }) &&
         llvm::all_of(record->fields(),
                      [&](const FieldDecl* field) { return hasPortableSize(index, field->getType()); });
}

/// Returns the member that directly precedes the array `field` without padding on all targets, or null if there is
/// none.
const FieldDecl* findAdjacentMember(const AstIndex& index, const FieldDecl* field) {
  constexpr CharUnits::QuantityType minPointerAlignment = 4;
  const FieldDecl* previous = *std::next(field->getParent()->field_begin(), field->getFieldIndex() - 1);
  const CharUnits alignment = index.ast.getDeclAlign(field);
  const bool isAlignedEverywhere =
      alignment.isOne() || (alignment.getQuantity() <= minPointerAlignment &&
                            alignment <= index.ast.getDeclAlign(previous) && hasPortableSize(index, field->getType()));
  const bool isAdjacent = index.ast.getFieldOffset(previous) + index.ast.getTypeSize(previous->getType()) ==
                          index.ast.getFieldOffset(field);
  const bool hasAddress =
      !previous->isBitField() && previous->getIdentifier() != nullptr && index.ast.getTypeSize(previous->getType()) > 0;
  return isAlignedEverywhere && isAdjacent && hasAddress ? previous : nullptr;
}

/// Adds edits that remove the trailing zero-length array `field` and to replace its uses with pointer arithmetic.
void removeTrailingArray(const AstIndex& index, const TypeSpeller& speller, const FieldDecl* field,
                         EditCollector& edits) {
  const RecordDecl* record = field->getParent();
  const QualType element = index.ast.getAsArrayType(field->getType())->getElementType();
  const auto& layout = index.ast.getASTRecordLayout(record);
  // Another member must be at least as aligned as `field`, so that the alignment of the struct does not change.
  if (field->getFieldIndex() == 0 || field->getFieldIndex() + 1 != layout.getFieldCount() || field->hasAttrs() ||
      !index.isDeclaredAlone(field) || element->isArrayType() ||
      llvm::none_of(record->fields(), [&](const FieldDecl* other) {
        return other != field && index.ast.getDeclAlign(other) >= index.ast.getDeclAlign(field);
      }))
    return;
  const FieldDecl* adjacent = findAdjacentMember(index, field);
  const auto elementName = speller.spellType(element);
  if (!elementName ||
      (adjacent == nullptr && !hasPortableSize(index, index.ast.getTypeDeclType(cast<TypeDecl>(record)))))
    return;
  const std::string unalignedName = makeUniqueIdentifier(index.code, "unaligned_" + field->getNameAsString());
  EditBuilder builder(index.code);
  builder.remove(index.getFullSpan(field))
      .addDependency(Dependency::Kind::Definition, index.getFullSpan(record))
      .addDependency(Dependency::Kind::Uses, {}, field->getNameAsString());
  std::optional<uint32_t> firstUnalignedUser;
  for (const Stmt* use : index.getUses(field)) {
    const auto* member = cast<MemberExpr>(use);
    if (!member->isArrow() || !isEvaluatedAtRunTime(index, member) || mustBeLvalue(index, member)) return;
    // An access through a member of a union may alias the other members.
    const bool isPlainAccess = element->isCharType() || (allowsPlainAccess(index, member) && !record->isUnion());
    if (!isPlainAccess && !firstUnalignedUser)
      firstUnalignedUser = index.getFullSpan(index.getEnclosingFunction(member)).first;
    const QualType pointeeType = index.ast.getAsArrayType(member->getType())->getElementType();
    const auto spellPointer = [&](const std::string& name) {
      return formatDeclaration(index, index.ast.getPointerType(pointeeType), "", [&](QualType nestedType) {
        return nestedType == pointeeType ? std::optional(name) : std::nullopt;
      });
    };
    const Span span = index.getSpan(member);
    const std::string address = adjacent != nullptr ? "&" : "(" + spellPointer("uchar") + ")";
    const std::string offset = adjacent != nullptr
                                   ? fmt::format("->{} + 1", adjacent->getName())
                                   : fmt::format(" + {}", layout.getFieldOffset(field->getFieldIndex()) / 8);
    builder
        .insertBefore(span.first,
                      fmt::format("(({})({}", spellPointer(isPlainAccess ? *elementName : unalignedName), address))
        .replace({span.end - 2, span.end}, fmt::format("{} /* {} */))", offset, field->getName()))
        .addDependency(Dependency::Kind::Type, span);
  }
  if (firstUnalignedUser)
    builder.addSharedDefinition(
        *firstUnalignedUser,
        fmt::format("typedef {} __attribute__((aligned(1), may_alias)) {};\n\n", *elementName, unalignedName));
  edits.add(builder, makeRewriteKey(0, "array"));
}

} // namespace

void eliminateZeroSizeType(const AstIndex& index, EditCollector& edits) {
  if (index.ast.getLangOpts().CPlusPlus) return; // In C++, an empty struct has a nonzero size.
  for (const auto* record : index.getNodes<RecordDecl>())
    if (record->isThisDeclarationADefinition() && record->field_empty()) padEmptyStruct(index, record, edits);
  const TypeSpeller speller(index);
  for (const auto* field : index.getNodes<FieldDecl>())
    if (const auto* array = index.ast.getAsConstantArrayType(field->getType());
        array != nullptr && array->isZeroSize() && !field->getParent()->isInvalidDecl())
      removeTrailingArray(index, speller, field, edits);
}

} // namespace clreduce::pass
