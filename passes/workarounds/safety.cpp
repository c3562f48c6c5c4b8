#include "passes/workarounds/safety.h"

#include "common/digest.h"

#include <clang/Basic/Builtins.h>
#include <llvm/ADT/Sequence.h>

namespace clreduce {

using namespace clang;

uint64_t makeRewriteKey(unsigned variant, std::string_view category) {
  return uint64_t{variant + 1} << Edit::variantShift | std::stoull(computeDigest(category).substr(0, 8), nullptr, 16);
}

std::vector<const Stmt*> getDescendants(const Stmt* root) {
  std::vector<const Stmt*> nodes{root};
  for (size_t nodeIndex = 0; nodeIndex < nodes.size(); ++nodeIndex) {
    if (const auto* block = dyn_cast<BlockExpr>(nodes[nodeIndex])) nodes.push_back(block->getBody());
    for (const Stmt* child : nodes[nodeIndex]->children())
      if (child != nullptr) nodes.push_back(child);
  }
  return nodes;
}

bool isPure(const AstIndex& index, const Expr* expression) {
  // HasSideEffects detects a volatile access only at an lvalue-to-rvalue conversion, and does not detect jumps.
  return !expression->HasSideEffects(index.ast) && llvm::none_of(getDescendants(expression), [&](const Stmt* node) {
    const auto* subexpression = dyn_cast<Expr>(node);
    return subexpression == nullptr || (subexpression->isGLValue() && (subexpression->getType().isVolatileQualified() ||
                                                                       subexpression->getType()->isAtomicType()));
  });
}

bool hasVolatilePart(const AstIndex& index, QualType type) {
  const QualType element = index.ast.getBaseElementType(type);
  const RecordDecl* record = element->getAsRecordDecl();
  return element.isVolatileQualified() || element->isAtomicType() ||
         (record != nullptr && llvm::any_of(record->fields(), [&](const FieldDecl* field) {
            return hasVolatilePart(index, field->getType());
          }));
}

bool createsLiteralObject(const Stmt* statement) {
  return llvm::any_of(getDescendants(statement), [](const Stmt* node) {
    const auto* literal = dyn_cast<CompoundLiteralExpr>(node);
    return literal != nullptr && !literal->getType()->isVectorType();
  });
}

bool isFusableProduct(const AstIndex& index, const Expr* expression) {
  const auto isTransparent = [](const Stmt* node) {
    const auto* unary = dyn_cast_or_null<UnaryOperator>(node);
    const auto* conversion = dyn_cast_or_null<ExplicitCastExpr>(node);
    return (unary != nullptr && (unary->getOpcode() == UO_Minus || unary->getOpcode() == UO_Plus)) ||
           (conversion != nullptr && conversion->getCastKind() == CK_NoOp);
  };
  const Expr* inner = expression->IgnoreParenImpCasts();
  while (isTransparent(inner)) inner = cast<Expr>(*inner->child_begin())->IgnoreParenImpCasts();
  const Stmt* outer = getParentIgnoringParens(index, skipImplicitNodes(expression));
  while (isTransparent(outer)) outer = getParentIgnoringParens(index, outer);
  const auto* product = dyn_cast<BinaryOperator>(inner);
  const auto* sum = dyn_cast_or_null<BinaryOperator>(outer);
  return product != nullptr && product->getOpcode() == BO_Mul && product->getType()->hasFloatingRepresentation() &&
         sum != nullptr && llvm::is_contained({BO_Add, BO_Sub, BO_AddAssign, BO_SubAssign}, sum->getOpcode());
}

bool canHoistBeforeStatement(const AstIndex& index, const Expr* subexpression, const Stmt* statement) {
  const Stmt* fullExpression = subexpression;
  for (; isa_and_nonnull<Expr>(index.getParent(fullExpression)); fullExpression = index.getParent(fullExpression)) {
    const auto* binary = dyn_cast<BinaryOperator>(index.getParent(fullExpression));
    if (isa<AbstractConditionalOperator, StmtExpr, BlockExpr, LambdaExpr, ChooseExpr, GenericSelectionExpr>(
            index.getParent(fullExpression)) ||
        (binary != nullptr && (binary->isLogicalOp() || binary->isCommaOp())))
      return false;
  }
  const auto* declarations = dyn_cast<DeclStmt>(statement);
  if (declarations != nullptr) { // An initializer may refer to the variable that it initializes.
    const auto* variable = declarations->isSingleDecl() ? dyn_cast<VarDecl>(declarations->getSingleDecl()) : nullptr;
    if (variable == nullptr || skipImplicitNodes(variable->getInit()) != fullExpression ||
        llvm::any_of(index.getUses(variable),
                     [&](const Stmt* use) { return index.getSpan(fullExpression).contains(index.getSpan(use)); }))
      return false;
  } else if (fullExpression != statement &&
             (index.getParent(fullExpression) != statement || !isa<ReturnStmt>(statement))) {
    return false;
  }
  const auto* assignment = dyn_cast<BinaryOperator>(fullExpression);
  if (assignment == nullptr || !assignment->isAssignmentOp() || fullExpression == subexpression)
    return fullExpression == subexpression || isPure(index, cast<Expr>(fullExpression));
  // The store is the last operation, so its destination may be volatile.
  return !assignment->getLHS()->HasSideEffects(index.ast) && isPure(index, assignment->getRHS()) &&
         (assignment->getOpcode() == BO_Assign || isPure(index, assignment->getLHS()));
}

bool isReadOnlyUse(const AstIndex& index, const Expr* use) {
  // An access to an element or a member counts as an access to the object. An array that decays to a pointer may be
  // modified through that pointer.
  for (const Stmt* ancestor = getParentIgnoringParens(index, use);
       isa_and_nonnull<MemberExpr, ExtVectorElementExpr, ArraySubscriptExpr>(ancestor) &&
       !use->getType()->isPointerType() && !use->getType()->isIntegerType();
       ancestor = getParentIgnoringParens(index, use))
    use = cast<Expr>(ancestor);
  return !mustBeLvalue(index, use) && !use->getType()->isArrayType() && !index.ast.getLangOpts().CPlusPlus;
}

bool isEvaluatedAtRunTime(const AstIndex& index, const Expr* expression) {
  for (const Stmt* ancestor = expression; ancestor != nullptr; ancestor = index.getParent(ancestor)) {
    const auto* call = dyn_cast<CallExpr>(ancestor);
    const bool hasUnevaluatedArgument = call != nullptr && (call->isUnevaluatedBuiltinCall(index.ast) ||
                                                            call->getBuiltinCallee() == Builtin::BI__builtin_assume);
    if (hasUnevaluatedArgument ||
        isa<UnaryExprOrTypeTraitExpr, AsmStmt, GenericSelectionExpr, CXXNoexceptExpr>(ancestor))
      return false;
  }
  const auto* variable = dyn_cast_or_null<VarDecl>(index.getEnclosingDecl(expression));
  return index.getEnclosingFunction(expression) != nullptr && !expression->isInstantiationDependent() &&
         !mustBeConstant(index, expression) &&
         (variable == nullptr || variable->getType().getAddressSpace() != LangAS::opencl_constant);
}

bool allowsPlainAccess(const AstIndex& index, const Expr* object) {
  const auto isPlainType = [&](QualType type) {
    for (const auto* alias = type->getAs<TypedefType>(); alias != nullptr;
         alias = alias->desugar()->getAs<TypedefType>())
      if (alias->getDecl()->hasAttr<MayAliasAttr>()) return false;
    const TagDecl* tag = type->getAsTagDecl();
    return (tag == nullptr || !tag->hasAttr<MayAliasAttr>()) &&
           (type->isIncompleteType() || type->isDependentType() || type->isPlaceholderType() ||
            index.ast.getTypeAlign(type) >= index.ast.getTypeAlign(type.getCanonicalType()));
  };
  return llvm::all_of(getDescendants(object), [&](const Stmt* node) {
    const auto* subexpression = dyn_cast<Expr>(node);
    const auto* member = dyn_cast<MemberExpr>(node);
    const auto* field = member != nullptr ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
    const bool isPacked =
        field != nullptr && (field->hasAttr<PackedAttr>() || field->getParent()->hasAttr<PackedAttr>() ||
                             field->getParent()->hasAttr<MaxFieldAlignmentAttr>());
    return !isPacked && (subexpression == nullptr || isPlainType(subexpression->getType()->isPointerType()
                                                                     ? subexpression->getType()->getPointeeType()
                                                                     : subexpression->getType()));
  });
}

bool isSizeType(const AstIndex& index, QualType type) {
  for (const auto* alias = type->getAs<TypedefType>(); alias != nullptr; alias = alias->desugar()->getAs<TypedefType>())
    if (type->isIntegerType() && index.isBuiltIn(alias->getDecl()) && alias->getDecl()->getName().ends_with("_t"))
      return true;
  return false;
}

bool mayBeSizeType(const AstIndex& index, const Expr* expression) {
  const auto hasSizeTypeWidth = [&](QualType type) {
    return type->isIntegerType() && index.ast.getTypeSize(type) == index.ast.getTypeSize(index.ast.getSizeType());
  };
  return hasSizeTypeWidth(expression->getType()) && llvm::any_of(index.getSubtree(expression), [&](const Stmt* node) {
           const auto* subexpression = dyn_cast<Expr>(node);
           if (subexpression == nullptr || !hasSizeTypeWidth(subexpression->getType())) return false;
           const auto* difference = dyn_cast<BinaryOperator>(subexpression);
           return isSizeType(index, subexpression->getType()) ||
                  isa<UnaryExprOrTypeTraitExpr, OffsetOfExpr>(subexpression) ||
                  (difference != nullptr && difference->getLHS()->getType()->isPointerType()) ||
                  (isBuiltInCall(index, subexpression) &&
                   cast<CallExpr>(subexpression)->getDirectCallee()->getName().starts_with("get_"));
         });
}

bool hasPrecisionOfLiteral(const AstIndex& index, const Expr* expression) {
  const std::vector<const Stmt*> nodes = getDescendants(expression);
  const auto isUnsuffixed = [&](const Stmt* node) {
    return isa<FloatingLiteral>(node) &&
           !StringRef("fFhH").contains((" " + std::string(index.code[index.getSpan(node).first])).back());
  };
  const auto isDeclaredDouble = [](const Stmt* node) {
    const auto* subexpression = dyn_cast<Expr>(node);
    return subexpression != nullptr && (subexpression->isGLValue() || isa<ExplicitCastExpr>(subexpression)) &&
           subexpression->getType()->isSpecificBuiltinType(BuiltinType::Double);
  };
  return expression->getType()->isRealFloatingType() && llvm::any_of(nodes, isUnsuffixed) &&
         llvm::none_of(nodes, isDeclaredDouble);
}

void dependOnDefaultAddressSpace(EditBuilder& builder) {
  for (const char* name : {"__OPENCL_C_VERSION__", "__opencl_c_generic_address_space"})
    builder.addDependency(Dependency::Kind::MacroValue, {}, name);
}

bool usesStaticKeyword(const TokenStream& code) {
  return llvm::any_of(llvm::seq(code.size()), [&](uint32_t token) { return code[token] == "static"; });
}

std::string makeUniqueIdentifier(const TokenStream& code, const std::string& baseName) {
  std::string name = baseName;
  while (code.getTestCase().getText().contains(name)) name += '_';
  return name;
}

std::string getComponentSelector(QualType type, unsigned componentIndex) {
  return type->isVectorType() ? fmt::format(".s{:x}", componentIndex) : "";
}

} // namespace clreduce
