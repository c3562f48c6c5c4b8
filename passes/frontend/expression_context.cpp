#include "passes/frontend/expression_context.h"

#include "passes/frontend/type_utils.h"

#include <clang/Basic/OperatorPrecedence.h>

namespace clreduce {

using namespace clang;

namespace {

/// Returns true if `child`, without implicit wrapper nodes, is `node`.
bool isSameNode(const Stmt* child, const Stmt* node) { return child != nullptr && skipImplicitNodes(child) == node; }

bool isConditionOperand(const Stmt* parent, const Stmt* node) {
  if (const auto* conditional = dyn_cast<ConditionalOperator>(parent)) return isSameNode(conditional->getCond(), node);
  if (const auto* binary = dyn_cast<BinaryOperator>(parent)) return binary->isLogicalOp();
  if (const auto* unary = dyn_cast<UnaryOperator>(parent)) return unary->getOpcode() == UO_LNot;
  return isa<IfStmt, WhileStmt, DoStmt, ForStmt>(parent);
}

/// Returns the type to which `target` is converted as if by assignment, or std::nullopt if its context has no such
/// conversion.
std::optional<QualType> findAssignedType(const AstIndex& index, const Expr* target) {
  const Stmt* parent = index.getParent(target);
  if (parent == nullptr) {
    const auto* variable = dyn_cast_or_null<VarDecl>(index.getEnclosingDecl(target));
    return variable != nullptr && isSameNode(variable->getInit(), target) && !variable->getType()->isArrayType()
               ? std::optional(variable->getType())
               : std::nullopt;
  }
  if (const auto* assignment = dyn_cast<BinaryOperator>(parent);
      assignment != nullptr && assignment->getOpcode() == BO_Assign)
    return isSameNode(assignment->getRHS(), target) ? std::optional(assignment->getType()) : std::nullopt;
  if (isa<ReturnStmt>(parent) && isa_and_nonnull<FunctionDecl>(index.getEnclosingDecl(parent)))
    return index.getEnclosingFunction(parent)->getReturnType();
  if (const auto* list = dyn_cast<InitListExpr>(parent))
    return list->getType()->isVectorType() && target->getType()->isVectorType() ? std::nullopt
                                                                                : std::optional(target->getType());
  if (const auto* cast = dyn_cast<CStyleCastExpr>(parent); cast != nullptr && !cast->getType()->isPointerType())
    return target->getType()->isPointerType() ? index.ast.IntTy : cast->getType();
  const auto* call = dyn_cast<CallExpr>(parent);
  if (call == nullptr || call->getDirectCallee() == nullptr) return std::nullopt;
  const FunctionDecl* callee = call->getDirectCallee();
  // Work-item functions and `barrier` have a single overload, and are recognized by name.
  const std::string name = callee->getNameAsString();
  const bool hasSingleOverload = (name.starts_with("get_") && !name.starts_with("get_image")) || name == "barrier";
  if (isBuiltInCall(index, call) && !hasSingleOverload) return std::nullopt;
  for (unsigned argumentIndex = 0; argumentIndex < std::min(call->getNumArgs(), callee->getNumParams());
       ++argumentIndex)
    if (isSameNode(call->getArg(argumentIndex), target)) return callee->getParamDecl(argumentIndex)->getType();
  return std::nullopt;
}

/// Returns true if `target` is an operand that a value of the arithmetic `type` can replace, and the operator's context
/// accepts the result.
bool isConvertibleOperand(const AstIndex& index, const Expr* target, QualType type) {
  const auto* parent = dyn_cast_or_null<Expr>(index.getParent(target));
  if (!isa_and_nonnull<BinaryOperator, UnaryOperator, ConditionalOperator>(parent) || !type->isArithmeticType())
    return false;
  const QualType currentType = target->getType();
  const bool isIntegerReplacement =
      type->isIntegerType() &&
      (currentType->isIntegerType() || currentType->isRealFloatingType() || currentType->isVectorType());
  if (!isIntegerReplacement && !(type->isRealFloatingType() && currentType->hasFloatingRepresentation())) return false;
  if (const auto* binary = dyn_cast<BinaryOperator>(parent)) {
    const QualType otherOperandType =
        skipImplicitNodes(isSameNode(binary->getLHS(), target) ? binary->getRHS() : binary->getLHS())->getType();
    if (otherOperandType->isVectorType()) return !binary->isShiftOp() && isSameType(index, type, index.ast.IntTy);
    if (binary->isAssignmentOp() || (binary->isComparisonOp() && !currentType->isVectorType())) return true;
  }
  return parent->getType()->isPointerType() || acceptsType(index, parent, type);
}

/// Returns true if `variable` is in scope at `token`.
bool isVariableInScope(const AstIndex& index, const VarDecl* variable, uint32_t token) {
  const Span declaratorSpan = index.getDeclaratorSpan(variable);
  if (!declaratorSpan || token < declaratorSpan.end) return false;
  if (const DeclStmt* statement = index.getDeclStmt(variable))
    return token < index.getSpan(index.getParent(statement)).end;
  if (!isa<ParmVarDecl>(variable)) return variable->isFileVarDecl();
  const FunctionDecl* function = getParentFunction(variable);
  return function != nullptr && token < index.getFullSpan(function).end;
}

/// Returns the precedence of the top-level operator of `expression`. A higher value binds more tightly.
int getOperatorPrecedence(const Expr* expression) {
  constexpr int prefixPrecedence = prec::PointerToMember + 1;
  if (const auto* binary = dyn_cast<BinaryOperator>(expression)) {
    if (binary->isCommaOp()) return prec::Comma;
    if (binary->isAssignmentOp()) return prec::Assignment;
    if (binary->isLogicalOp()) return binary->getOpcode() == BO_LOr ? prec::LogicalOr : prec::LogicalAnd;
    if (binary->isBitwiseOp()) return prec::And - (binary->getOpcode() - BO_And);
    if (binary->isComparisonOp()) return binary->isEqualityOp() ? prec::Equality : prec::Relational;
    if (binary->isShiftOp()) return prec::Shift;
    return binary->isAdditiveOp() ? prec::Additive : prec::Multiplicative;
  }
  if (isa<AbstractConditionalOperator>(expression)) return prec::Conditional;
  const auto* unary = dyn_cast<UnaryOperator>(expression);
  const bool isPrefix = (unary != nullptr && !unary->isPostfix()) ||
                        isa<CStyleCastExpr, UnaryExprOrTypeTraitExpr>(expression) ||
                        (isa<CompoundLiteralExpr>(expression) && expression->getType()->isVectorType());
  return isPrefix ? prefixPrecedence : prefixPrecedence + 1;
}

} // namespace

const Stmt* getParentIgnoringParens(const AstIndex& index, const Stmt* node) {
  const auto* expression = dyn_cast<Expr>(node);
  return index.getParent(expression != nullptr ? getOutermostParens(index, expression) : node);
}

const Expr* getOutermostParens(const AstIndex& index, const Expr* expression) {
  while (const auto* parentheses = dyn_cast_or_null<ParenExpr>(index.getParent(expression))) expression = parentheses;
  return skipImplicitNodes(expression);
}

bool isUsedAsStatement(const AstIndex& index, const Stmt* node) {
  const Stmt* parent = index.getParent(node);
  if (parent == nullptr || isa<Expr, ReturnStmt, AsmStmt>(parent)) return false;
  if (!isa<Expr>(node)) return true;
  if (const auto* loop = dyn_cast<ForStmt>(parent)) return !isSameNode(loop->getCond(), node);
  if (const auto* loop = dyn_cast<DoStmt>(parent)) return isSameNode(loop->getBody(), node);
  if (const auto* label = dyn_cast<SwitchCase>(parent)) return isSameNode(label->getSubStmt(), node);
  return !isa<IfStmt, WhileStmt, SwitchStmt>(parent) || index.getChildren(parent).front() != node;
}

const Stmt* findEnclosingBlockItem(const AstIndex& index, const Stmt* node) {
  while (node != nullptr && !isa_and_nonnull<CompoundStmt>(index.getParent(node)))
    node = index.getParent(node) != nullptr ? index.getParent(node) : index.getDeclStmt(index.getEnclosingDecl(node));
  return node;
}

bool isValueUnused(const AstIndex& index, const Expr* expression) {
  expression = getOutermostParens(index, expression);
  const auto* comma = dyn_cast_or_null<BinaryOperator>(index.getParent(expression));
  if (comma != nullptr && comma->isCommaOp())
    return isSameNode(comma->getLHS(), expression) || isValueUnused(index, comma);
  const auto* cast = dyn_cast_or_null<CStyleCastExpr>(index.getParent(expression));
  return isUsedAsStatement(index, expression) || (cast != nullptr && cast->getType()->isVoidType());
}

bool mustBeLvalue(const AstIndex& index, const Expr* expression) {
  expression = getOutermostParens(index, expression);
  const Stmt* parent = index.getParent(expression);
  if (const auto* binary = dyn_cast_or_null<BinaryOperator>(parent))
    return binary->isAssignmentOp() && isSameNode(binary->getLHS(), expression);
  if (const auto* unary = dyn_cast_or_null<UnaryOperator>(parent))
    return unary->isIncrementDecrementOp() || unary->getOpcode() == UO_AddrOf;
  const bool isSubobjectAccess =
      (isa_and_nonnull<MemberExpr, ExtVectorElementExpr>(parent) && !expression->getType()->isPointerType()) ||
      (isa_and_nonnull<ArraySubscriptExpr>(parent) && expression->getType()->isVectorType());
  return isa_and_nonnull<AsmStmt>(parent) || (isSubobjectAccess && mustBeLvalue(index, cast<Expr>(parent)));
}

bool isFixedOperand(const AstIndex& index, const Expr* expression) {
  expression = getOutermostParens(index, expression);
  const Stmt* parent = index.getParent(expression);
  if (const auto* call = dyn_cast_or_null<CallExpr>(parent);
      call != nullptr && isSameNode(call->getCallee(), expression))
    return true;
  if (isa_and_nonnull<CaseStmt, AttributedStmt>(parent)) return !isUsedAsStatement(index, expression);
  const auto* variable = dyn_cast_or_null<VarDecl>(index.getEnclosingDecl(expression));
  return isa<InitListExpr, DesignatedInitExpr, StringLiteral>(expression) ||
         (parent == nullptr && (variable == nullptr || !isSameNode(variable->getInit(), expression)));
}

bool mustBeConstant(const AstIndex& index, const Expr* expression) {
  const auto* variable = dyn_cast_or_null<VarDecl>(index.getEnclosingDecl(expression));
  if (variable != nullptr && (variable->hasGlobalStorage() || variable->getType()->isSamplerT())) return true;
  for (const Expr* ancestor = expression; ancestor != nullptr;
       ancestor = dyn_cast_or_null<Expr>(index.getParent(ancestor)))
    if (!isa<InitListExpr, DesignatedInitExpr>(ancestor) && isFixedOperand(index, ancestor)) return true;
  return false;
}

bool acceptsType(const AstIndex& index, const Expr* target, QualType type) {
  target = getOutermostParens(index, target);
  if (isSameType(index, target->getType(), type) || isValueUnused(index, target)) return true;
  const Stmt* parent = index.getParent(target);
  if (target->getType()->isSamplerT()) return type->isIntegerType() && isa_and_nonnull<CallExpr>(parent);
  if (parent != nullptr && isConditionOperand(parent, target) && !target->getType()->isVectorType())
    return type->isIntegerType() || type->isPointerType() ||
           (type->isScalarType() && !isa<ConditionalOperator>(parent));
  if (const auto assigned = findAssignedType(index, target)) return isImplicitlyConvertible(index, type, *assigned);
  if (isa_and_nonnull<ArraySubscriptExpr, SwitchStmt>(parent))
    return target->getType()->isIntegerType() && type->isIntegerType();
  if (const auto* binary = dyn_cast_or_null<BinaryOperator>(parent)) {
    if (binary->isCommaOp()) return acceptsType(index, binary, type);
    if (binary->isAssignmentOp() && isSameNode(binary->getLHS(), target))
      return isImplicitlyConvertible(index, skipImplicitNodes(binary->getRHS())->getType(), type) &&
             acceptsType(index, binary, type);
  }
  return isConvertibleOperand(index, target, type);
}

std::optional<std::string> makeReplacementConstant(const AstIndex& index, const Expr* target, int value) {
  const QualType type = target->getType();
  const Expr* outer = getOutermostParens(index, target);
  const auto* comparison = dyn_cast_or_null<BinaryOperator>(index.getParent(outer));
  const bool acceptsNullConstant =
      (type->isPointerType() || type->isArrayType()) && value == 0 &&
      (findAssignedType(index, outer) || (comparison != nullptr && comparison->isEqualityOp()));
  if (type->isVoidType() || acceptsNullConstant || acceptsType(index, target, index.ast.IntTy))
    return std::to_string(value);
  auto typedConstant = makeTypedConstant(index, type, value);
  const bool precedesPostfixOperator =
      isa_and_nonnull<MemberExpr, ExtVectorElementExpr, ArraySubscriptExpr>(index.getParent(target));
  return typedConstant && precedesPostfixOperator && typedConstant->starts_with('(') ? "(" + *typedConstant + ")"
                                                                                     : typedConstant;
}

bool needsParentheses(const AstIndex& index, const Expr* expression, const Expr* target) {
  const int innerPrecedence = getOperatorPrecedence(skipImplicitNodes(expression));
  const auto* parent = dyn_cast_or_null<Expr>(index.getParent(target));
  if (isa_and_nonnull<ParenExpr>(parent) || (parent == nullptr && index.getParent(target) != nullptr)) return false;
  const bool isLeftOperand = parent != nullptr && index.getSpan(parent).first == index.getSpan(target).first;
  if (parent == nullptr ||
      (!isLeftOperand && isa<CallExpr, InitListExpr, ArraySubscriptExpr, DesignatedInitExpr>(parent)))
    return innerPrecedence == prec::Comma;
  const int parentPrecedence = getOperatorPrecedence(parent);
  const bool isRightAssociative = parentPrecedence == prec::Assignment || parentPrecedence == prec::Conditional;
  return innerPrecedence < parentPrecedence ||
         (innerPrecedence == parentPrecedence && parentPrecedence <= prec::PointerToMember &&
          isLeftOperand == isRightAssociative);
}

Text copyExpression(const AstIndex& index, const Expr* expression, const Expr* target) {
  const Text text = index.code.copyText(index.getSpan(expression));
  return needsParentheses(index, expression, target) ? "(" + text + ")" : text;
}

std::optional<std::string> makeVariableReference(const AstIndex& index, const Expr* target, const VarDecl* variable) {
  if (!isVariableInScope(index, variable, index.getSpan(target).first) || mustBeConstant(index, target))
    return std::nullopt;
  const auto canReplaceTarget = [&](QualType type) {
    return acceptsType(index, target, type) &&
           (!mustBeLvalue(index, target) || !(type.isConstant(index.ast) || type->isArrayType()));
  };
  const QualType type = variable->getType();
  std::string name = variable->getNameAsString();
  if (canReplaceTarget(type)) return name;
  const bool precedesPostfixOperator =
      isa_and_nonnull<MemberExpr, ExtVectorElementExpr, ArraySubscriptExpr>(index.getParent(target));
  if (type->isPointerType() && !type->isVoidPointerType() && canReplaceTarget(type->getPointeeType()))
    return precedesPostfixOperator ? name + "[0]" : "*" + name;
  const auto* vector = type->getAs<VectorType>();
  return vector != nullptr && !mustBeLvalue(index, target) && canReplaceTarget(vector->getElementType())
             ? std::optional(name + ".x")
             : std::nullopt;
}

bool isKernel(const Decl* declaration) { return declaration != nullptr && declaration->hasAttr<DeviceKernelAttr>(); }

const FunctionDecl* getParentFunction(const Decl* local) { return dyn_cast<FunctionDecl>(local->getDeclContext()); }

bool isBuiltInCall(const AstIndex& index, const Stmt* node) {
  const auto* call = dyn_cast_or_null<CallExpr>(node);
  const FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
  return callee != nullptr && (callee->isImplicit() || index.isBuiltIn(callee));
}

} // namespace clreduce
