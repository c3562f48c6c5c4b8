// Conservative UB checks for type punning. OpenCL C allows punning through a union, but not through pointers.
#include "passes/frontend/expression_context.h"
#include "passes/frontend/instrumentation/instrumenter.h"
#include "passes/frontend/type_utils.h"

#include <clang/AST/ParentMapContext.h>

namespace clreduce {
namespace {

using namespace clang;

QualType stripArrayTypes(const AstIndex& index, QualType type) {
  return index.ast.getBaseElementType(type).getCanonicalType();
}

bool isVoidOrCharType(QualType type) { return type->isVoidType() || getComponentType(type)->isCharType(); }

/// Returns true if the type `outer` is or contains the type `inner`, ignoring signedness and vector widths.
bool containsCompatibleType(const AstIndex& index, QualType outer, QualType inner) {
  outer = stripArrayTypes(index, outer);
  inner = stripArrayTypes(index, inner);
  if (const RecordDecl* record = outer->getAsRecordDecl())
    return record == inner->getAsRecordDecl() || llvm::any_of(record->fields(), [&](const FieldDecl* field) {
             return containsCompatibleType(index, field->getType(), inner);
           });
  // A store to a 3-component vector may overwrite the fourth component.
  if ((getVectorWidth(outer) == 3) != (getVectorWidth(inner) == 3)) return false;
  const auto getScalarType = [](QualType type) { return getComponentType(type.getAtomicUnqualifiedType()); };
  if (getScalarType(outer)->isIntegerType() && getScalarType(inner)->isIntegerType())
    return index.ast.getTypeSize(getScalarType(outer)) == index.ast.getTypeSize(getScalarType(inner));
  return clang::ASTContext::hasSameUnqualifiedType(getScalarType(outer), getScalarType(inner));
}

class TypePunningChecker {
public:
  explicit TypePunningChecker(Instrumenter& instrumenter) : instrumenter_(instrumenter), index_(instrumenter.index) {}

  /// Reports `conversion`, which converts the pointer `value` to a pointer to `target`, if the types are incompatible.
  void checkPointerConversion(const Expr* conversion, const Expr* value, QualType target) {
    // A character type may alias any type, and built-ins such as atomics and vload access raw bytes.
    if (isVoidOrCharType(stripArrayTypes(index_, target)) ||
        isBuiltInCall(index_, getParentIgnoringParens(index_, conversion)))
      return;
    visited_.clear();
    if (hasTypeConflict(value, target))
      instrumenter_.reportOnEvaluation(
          conversion, "memory is accessed through pointers to incompatible types; use as_TYPE or a union",
          InstrumentedSources::suspectedBehaviorPrefix);
  }

  /// Reports the union access `member` if it creates pointers to incompatible members, or may expose an address or the
  /// padding of a 3-component vector.
  void checkUnionMember(const MemberExpr* member) {
    const auto* field = dyn_cast<FieldDecl>(member->getMemberDecl());
    if (field == nullptr || !field->getParent()->isUnion()) return;
    const auto exposesUnspecifiedBits = [&](const FieldDecl* otherField) {
      const QualType type = stripArrayTypes(index_, otherField->getType());
      return otherField != field && !index_.getUses(otherField).empty() &&
             !containsCompatibleType(index_, type, field->getType()) &&
             ((type->isPointerType() && member->getType()->isArithmeticType()) || getVectorWidth(type) == 3);
    };
    const auto* address = dyn_cast_or_null<UnaryOperator>(getParentIgnoringParens(index_, member));
    if (address != nullptr && address->getOpcode() == UO_AddrOf) {
      const std::string object = index_.code.copyText(index_.getSpan(member->getBase())).bytes;
      const QualType first =
          firstAddressedMemberTypes_.try_emplace({index_.getEnclosingFunction(member), object}, field->getType())
              .first->second;
      const bool mayAliasAnyType = isVoidOrCharType(first) || isVoidOrCharType(field->getType());
      if (!mayAliasAnyType && !containsCompatibleType(index_, first, field->getType()))
        instrumenter_.reportOnEvaluation(address, "two members of a union are accessed through pointers",
                                         InstrumentedSources::suspectedBehaviorPrefix);
    } else if (!mustBeLvalue(index_, member) && llvm::any_of(field->getParent()->fields(), exposesUnspecifiedBits) &&
               !member->getType()->isArrayType()) {
      instrumenter_.reportOnEvaluation(member,
                                       "a union exposes an address, or the fourth component of a 3-component vector",
                                       InstrumentedSources::suspectedBehaviorPrefix);
    }
  }

private:
  /// Traces `value` back through void and character pointers. Returns true if its original pointee type is incompatible
  /// with `target`.
  bool hasTypeConflict(const Expr* value, QualType target) {
    value = value->IgnoreParenImpCasts();
    const QualType type = value->getType();
    if (!visited_.insert(value).second) return false;
    if (type->isPointerType() || type->isArrayType()) {
      const QualType source = stripArrayTypes(index_, type->isArrayType() ? type : type->getPointeeType());
      if (!isVoidOrCharType(source))
        return !containsCompatibleType(index_, source, target) && !containsCompatibleType(index_, target, source);
    }
    const auto* use = dyn_cast<DeclRefExpr>(value);
    if (const auto* variable = use != nullptr ? dyn_cast<VarDecl>(use->getDecl()) : nullptr)
      return !type->isIntegerType() && hasTypeConflict(variable, target);
    const auto hasConflictingOperand = [&](const Stmt* child) {
      return isa<Expr>(child) && hasTypeConflict(cast<Expr>(child), target);
    };
    return isa<CastExpr, BinaryOperator, ConditionalOperator>(value) &&
           llvm::any_of(index_.getChildren(value), hasConflictingOperand);
  }

  /// Returns true if `bytePointer` is also cast to, or may be assigned from, a type that is incompatible with `target`.
  bool hasTypeConflict(const VarDecl* bytePointer, QualType target) {
    const QualType first = firstCastTypes_.try_emplace(bytePointer, target).first->second;
    if (!containsCompatibleType(index_, first, target) && !containsCompatibleType(index_, target, first)) return true;
    std::vector<const Expr*> values;
    if (bytePointer->hasInit()) values.push_back(bytePointer->getInit());
    for (const Stmt* use : index_.getUses(bytePointer))
      if (const auto* assignment = dyn_cast_or_null<BinaryOperator>(getParentIgnoringParens(index_, use));
          assignment != nullptr && assignment->getOpcode() == BO_Assign)
        values.push_back(assignment->getRHS());
    if (const auto* parameter = dyn_cast<ParmVarDecl>(bytePointer);
        parameter != nullptr && getParentFunction(parameter) != nullptr)
      for (const CallExpr* call : index_.getCalls(getParentFunction(parameter)))
        values.push_back(call->getArg(parameter->getFunctionScopeIndex()));
    return llvm::any_of(values, [&](const Expr* value) { return hasTypeConflict(value, target); });
  }

  Instrumenter& instrumenter_;
  const AstIndex& index_;
  std::set<const Expr*> visited_;
  /// Maps each untyped pointer variable to the first pointee type to which it is cast.
  std::map<const VarDecl*, QualType> firstCastTypes_;
  std::map<std::pair<const FunctionDecl*, std::string>, QualType> firstAddressedMemberTypes_;
};

} // namespace

void insertTypePunningChecks(Instrumenter& instrumenter) {
  TypePunningChecker checker(instrumenter);
  for (const Expr* expression : instrumenter.getRuntimeExpressions()) {
    if (const auto* member = dyn_cast<MemberExpr>(expression)) checker.checkUnionMember(member);
    if (const auto* cast = dyn_cast<ExplicitCastExpr>(expression); cast != nullptr && cast->getType()->isPointerType())
      checker.checkPointerConversion(cast, cast->getSubExpr(), cast->getType()->getPointeeType());
    if (!expression->getType()->isPointerType() && !expression->getType()->isArrayType()) continue;
    for (auto parents = instrumenter.index.ast.getParents(*expression);
         !parents.empty() && parents[0].get<ImplicitCastExpr>() != nullptr;
         parents = instrumenter.index.ast.getParents(parents[0]))
      if (const auto* cast = parents[0].get<ImplicitCastExpr>();
          cast->getCastKind() == CK_BitCast && !cast->isPartOfExplicitCast())
        checker.checkPointerConversion(expression, expression, cast->getType()->getPointeeType());
  }
}

} // namespace clreduce
