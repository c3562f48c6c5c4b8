// Initializes or copies a struct or an array one member at a time. This preserves semantics if the values have no side
// effects and do not refer to the object, no member is volatile, and a copied object contains no union.
//   Before: s v = {1, 2};
//   After:  s v; v.a = 1; v.b = 2;
#include "passes/workarounds/safety.h"
#include "passes/workarounds/type_speller.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// The maximum number of members that one rewrite assigns. A higher limit produces patches that are too long to review.
/// A lower `maxScalarizedMemberCount` excludes aggregates that need the rewrite.
constexpr size_t maxScalarizedMemberCount = 1024;

/// The access path of each member, such as `v.a[1]`, and its initializer. A null initializer means zero.
using MemberInitializers = std::vector<std::pair<std::string, const Expr*>>;

/// Returns true if `widest`, which has the size of its union in this build, has that size for every address width.
bool isWidestOnAllTargets(const AstIndex& index, const FieldDecl* widest) {
  const auto hasAddressWidth = [&](const FieldDecl* field) {
    return field->getType()->isPointerType() || isSizeType(index, field->getType());
  };
  return !hasAddressWidth(widest) || llvm::all_of(widest->getParent()->fields(), [&](const FieldDecl* field) {
    return hasAddressWidth(field) || index.ast.getTypeSize(field->getType()) <= 32;
  });
}

/// Returns the initializer at `position` of `list`, or null for an implicit zero.
const Expr* getInitializer(const InitListExpr* list, uint64_t itemIndex) {
  return list != nullptr && itemIndex < list->getNumInits() ? list->getInit(itemIndex) : nullptr;
}

/// Appends the non-aggregate members of an object of `type` to `members`. `path` is the access path of the object, and
/// `value` is its initializer or null. Returns false if the members cannot be enumerated.
bool collectMembers(const AstIndex& index, QualType type, const Expr* value, const std::string& path,
                    MemberInitializers& members) {
  const auto* list = dyn_cast_or_null<InitListExpr>(value);
  if (list != nullptr && !list->isSemanticForm()) list = list->getSemanticForm();
  if (isa_and_nonnull<ImplicitValueInitExpr>(value)) value = nullptr;
  const auto getItem = std::bind_front(getInitializer, list);
  const auto* array = index.ast.getAsConstantArrayType(type);
  const RecordDecl* record = type->getAsRecordDecl();
  // A DesignatedInitUpdateExpr overrides members of a struct value, as in `{.inner = defaults, .inner.b = 7}`.
  if (members.size() > maxScalarizedMemberCount || isa_and_nonnull<DesignatedInitUpdateExpr, NoInitExpr>(value))
    return false;
  if ((array == nullptr && record == nullptr) || (value != nullptr && list == nullptr)) {
    members.emplace_back(path, list != nullptr && !type->isVectorType() ? getItem(0) : value);
    return array == nullptr && (members.back().second == nullptr ||
                                (index.getSpan(members.back().second) && !isa<InitListExpr>(members.back().second)));
  }
  for (uint64_t itemIndex = 0; array != nullptr && itemIndex < array->getZExtSize(); ++itemIndex)
    if (!collectMembers(index, array->getElementType(), getItem(itemIndex), fmt::format("{}[{}]", path, itemIndex),
                        members))
      return false;
  const auto collectField = [&](const FieldDecl* field, const Expr* initializer) {
    return field != nullptr && !field->isBitField() && field->getIdentifier() != nullptr &&
           collectMembers(index, field->getType(), initializer, path + "." + field->getNameAsString(), members);
  };
  if (record != nullptr && record->isUnion()) {
    const auto hasUnionSize = [&](const FieldDecl* field) {
      return field->getType()->isScalarType() && index.ast.getTypeSize(field->getType()) == index.ast.getTypeSize(type);
    };
    const auto widest = llvm::find_if(record->fields(), hasUnionSize);
    const FieldDecl* initializedField = list != nullptr ? list->getInitializedFieldInUnion() : nullptr;
    // A path without a variable name belongs to a copy, which must preserve all bytes of the union.
    if (path.empty() || path.starts_with('.') || widest == record->field_end() || !isWidestOnAllTargets(index, *widest))
      return false;
    return ((initializedField != nullptr && hasUnionSize(initializedField)) || collectField(*widest, nullptr)) &&
           (initializedField == nullptr || collectField(initializedField, getItem(0)));
  }
  return record == nullptr || llvm::all_of(record->fields(), [&](const FieldDecl* field) {
           return collectField(field, getItem(field->getFieldIndex()));
         });
}

/// Adds edits that replace the initializer list of `variable` with one assignment per member.
void splitAggregateInitializer(const AstIndex& index, const VarDecl* variable, EditCollector& edits) {
  const TokenStream& code = index.code;
  const DeclStmt* statement = index.getDeclStmt(variable);
  const Span initializerSpan = index.getSpan(variable->getInit());
  const Span name = index.getNameSpan(variable);
  const auto isInsideInitializer = [&](const Stmt* use) { return initializerSpan.contains(index.getSpan(use)); };
  MemberInitializers members;
  const bool isBlockLocal =
      statement != nullptr && isa_and_nonnull<CompoundStmt>(index.getParent(statement)) && variable->hasLocalStorage();
  const bool endsWithInitializerList =
      name && initializerSpan && code[initializerSpan.end] == ";" && isa<InitListExpr>(variable->getInit());
  if (!isBlockLocal || !endsWithInitializerList) return;
  const bool isOrderIndependent = !hasVolatilePart(index, variable->getType()) && isPure(index, variable->getInit()) &&
                                  llvm::none_of(index.getUses(variable), isInsideInitializer);
  if (!isOrderIndependent ||
      !collectMembers(index, variable->getType(), variable->getInit(), variable->getNameAsString(), members))
    return;
  EditBuilder builder(code);
  if (code[name.end] == "[" && code[name.end + 1] == "]")
    builder.insertAfter(name.end, std::to_string(index.ast.getAsConstantArrayType(variable->getType())->getZExtSize()));
  for (uint32_t tokenIndex = name.first - 1;
       tokenIndex >= index.getSpan(statement).first && !code.hasSpelling(tokenIndex, {"*", ",", "}"}); --tokenIndex)
    if (code[tokenIndex] == "const") builder.remove(Span::fromToken(tokenIndex));
  Text assignments;
  bool hasPointerValue = false;
  // A loop is shorter than many assignments of zero, and remains correct if the array bound changes.
  const std::string counterName = makeUniqueIdentifier(code, "zeroed");
  const bool usesZeroingLoop = variable->getType()->isArrayType() && members.size() > 1 &&
                               !index.ast.getAsArrayType(variable->getType())->getElementType()->isAggregateType() &&
                               members.back().second == nullptr;
  if (usesZeroingLoop)
    assignments += fmt::format(";\nfor (uint {0} = 0; {0} < sizeof {1} / sizeof {1}[0]; ++{0}) {1}[{0}] = 0",
                               counterName, variable->getNameAsString());
  bool dependsOnBound = !usesZeroingLoop;
  for (const auto& [path, initializer] : members) {
    if (usesZeroingLoop && (initializer == nullptr || code.copyText(index.getSpan(initializer)).bytes == "0")) continue;
    dependsOnBound = dependsOnBound || path != members.front().first;
    assignments += ";\n" + path + " = " + (initializer != nullptr ? code.copyText(index.getSpan(initializer)) : "0");
    hasPointerValue = hasPointerValue || (initializer != nullptr && initializer->getType()->isPointerType());
  }
  builder.addDependency(Dependency::Kind::Expression, initializerSpan).addDependency(Dependency::Kind::Type, name);
  if (dependsOnBound)
    builder.addDependency(Dependency::Kind::Definition, {index.getSpan(statement).first, name.first})
        .addDependency(Dependency::Kind::Definition, {name.end, initializerSpan.first});
  edits.add(builder.replace({initializerSpan.first - 1, initializerSpan.end}, assignments),
            makeRewriteKey(0, fmt::format("{} {}", hasPointerValue, variable->getType()->isArrayType())));
}

/// Adds edits that replace the struct `assignment` with one assignment per member.
void splitStructCopy(const AstIndex& index, const TypeSpeller& speller, const BinaryOperator* assignment,
                     EditCollector& edits) {
  MemberInitializers members;
  const Expr* source = skipImplicitNodes(assignment->getRHS());
  const bool isStandaloneCopy =
      isUsedAsStatement(index, assignment) && !isa<ForStmt>(index.getParent(assignment)) && source->isLValue();
  if (!isStandaloneCopy) return;
  const bool canCopyThroughPointers =
      allowsPlainAccess(index, assignment) && !hasVolatilePart(index, assignment->getType()) &&
      !createsLiteralObject(assignment) && isPure(index, source) && isPure(index, assignment->getLHS());
  if (!canCopyThroughPointers || !collectMembers(index, assignment->getType(), nullptr, "", members)) return;
  // Compute both addresses first, because they may depend on the members that are overwritten.
  const std::string destinationName = makeUniqueIdentifier(index.code, "copy_to");
  const std::string sourceName = makeUniqueIdentifier(index.code, "copy_from");
  EditBuilder builder(index.code);
  const auto declarePointer = [&](const Expr* object, const std::string& name) {
    const auto pointer = speller.spellType(index.ast.getPointerType(object->getType()), name);
    if (!pointer) builder.invalidate();
    return pointer.value_or("") + " = &" + index.code.copyText(index.getSpan(object)) + "; ";
  };
  Text text = "{ " + declarePointer(skipImplicitNodes(assignment->getLHS()), destinationName) +
              declarePointer(source, sourceName);
  for (const auto& member : members)
    text += fmt::format("{0}->{2} = {1}->{2}; ", destinationName, sourceName, member.first.substr(1));
  builder.addDependency(Dependency::Kind::Expression, index.getSpan(assignment))
      .addDependency(Dependency::Kind::Definition, index.getFullSpan(assignment->getType()->getAsRecordDecl()));
  edits.add(builder.replace(index.getFullSpan(assignment), text + "}"), makeRewriteKey(1));
}

} // namespace

void scalarizeAggregateAssignment(const AstIndex& index, EditCollector& edits) {
  if (index.ast.getLangOpts().CPlusPlus) return; // In C++, a copy may call user-defined code.
  for (const auto* variable : index.getNodes<VarDecl>())
    if (variable->getType()->isAggregateType() && variable->hasInit())
      splitAggregateInitializer(index, variable, edits);
  const TypeSpeller speller(index);
  for (const auto* assignment : index.getNodes<BinaryOperator>())
    if (assignment->getOpcode() == BO_Assign && assignment->getType()->isRecordType())
      splitStructCopy(index, speller, assignment, edits);
}

} // namespace clreduce::pass
