// Extracts a subexpression into a temporary variable, which is volatile in one variant. This preserves semantics if the
// subexpression is evaluated unconditionally and no side effect of its statement precedes it.
//   Before: a = v.xyz.hi;
//   After:  { float3 part = v.xyz; a = part.hi; }
#include "passes/workarounds/safety.h"
#include "passes/workarounds/type_speller.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns true if a variable with the type and value of `subexpression` is equivalent to `subexpression`.
bool canBecomeVariable(const AstIndex& index, const Expr* subexpression) {
  const QualType type = subexpression->getType();
  const bool hasSimpleType =
      (type->isArithmeticType() || type->isVectorType() || type->isPointerType()) && !type->isHalfType();
  if (!hasSimpleType || isa<ParenExpr, InitListExpr>(subexpression) || isValueUnused(index, subexpression) ||
      !isReadOnlyUse(index, subexpression) || !isEvaluatedAtRunTime(index, subexpression))
    return false;
  // The promoted type of a bit-field depends on its width, and the address of a packed member is less aligned than its
  // type.
  const bool isUnalignedAddress = type->isPointerType() && !allowsPlainAccess(index, subexpression) &&
                                  llvm::any_of(getDescendants(subexpression), llvm::IsaPred<MemberExpr>);
  return subexpression->getSourceBitField() == nullptr && !isUnalignedAddress && !mayBeSizeType(index, subexpression) &&
         !isFusableProduct(index, subexpression) && !hasPrecisionOfLiteral(index, subexpression) &&
         subexpression->isNullPointerConstant(index.ast, Expr::NPC_NeverValueDependent) == Expr::NPCK_NotNull;
}

/// Returns the innermost statement that contains `node`, or null if there is none.
const Stmt* findInnermostStatement(const AstIndex& index, const Stmt* node) {
  while (node != nullptr && !isUsedAsStatement(index, node))
    node = index.getParent(node) != nullptr ? index.getParent(node) : index.getDeclStmt(index.getEnclosingDecl(node));
  return node;
}

/// Returns true if a variable for `subexpression` can be declared directly before `statement`.
bool canDeclareBefore(const AstIndex& index, const Expr* subexpression, const Stmt* statement) {
  const Span statementSpan = statement != nullptr ? index.getFullSpan(statement) : Span{};
  if (!statementSpan || index.code[statementSpan.getLastIndex()] != ";" || index.code[statementSpan.first - 1] == "(")
    return false;
  return canHoistBeforeStatement(index, subexpression, statement) &&
         (isa<DeclStmt>(statement) ? isa<CompoundStmt>(index.getParent(statement)) : !createsLiteralObject(statement));
}

/// Returns an edit that moves `subexpression` into a variable before `statement`. `declaration` is the text that
/// declares the variable, and `name` is its name.
EditBuilder moveIntoVariable(const AstIndex& index, const Expr* subexpression, const Stmt* statement,
                             const std::string& declaration, const std::string& name) {
  const TokenStream& code = index.code;
  const Span span = index.getSpan(subexpression);
  const Span statementSpan = index.getFullSpan(statement);
  const bool isDeclaration = isa<DeclStmt>(statement);
  const auto* binary = dyn_cast<BinaryOperator>(subexpression);
  const Text value = binary != nullptr && binary->isCommaOp() ? "(" + code.copyText(span) + ")" : code.copyText(span);
  const bool needsSpace = statementSpan.first < span.first && !code.hasSpelling(span.first - 1, {"(", "["});
  EditBuilder builder(code);
  builder.replace({statementSpan.first, span.end}, (isDeclaration ? "" : "{ ") + declaration + " = " + value + "; " +
                                                       code.copyText({statementSpan.first, span.first}) +
                                                       (needsSpace ? " " : "") + name);
  builder.addDependency(Dependency::Kind::Expression, span).addDependency(Dependency::Kind::ControlFlow, statementSpan);
  const bool hasArrayBound = declaration.contains('[');
  if (hasArrayBound) builder.addDependency(Dependency::Kind::Definition, span);
  const bool isPrivatePointer = subexpression->getType()->isPointerType() &&
                                subexpression->getType()->getPointeeType().getAddressSpace() == LangAS::opencl_private;
  if (isPrivatePointer && !index.ast.getLangOpts().OpenCLGenericAddressSpace) dependOnDefaultAddressSpace(builder);
  return isDeclaration ? builder.addDependency(Dependency::Kind::Uses, index.getSpan(index.getParent(statement)), name)
                       : builder.insertAfter(statementSpan.getLastIndex(), " }");
}

} // namespace

void extractTemporary(const AstIndex& index, EditCollector& edits) {
  const TypeSpeller speller(index);
  const std::string baseName = makeUniqueIdentifier(index.code, "part");
  for (unsigned temporaryCount = 0; const auto* subexpression : index.getNodes<Expr>()) {
    if (index.getSpan(subexpression).size() < 2 || !canBecomeVariable(index, subexpression)) continue;
    const Stmt* statement = findInnermostStatement(index, subexpression);
    if (!canDeclareBefore(index, subexpression, statement)) continue;
    // A declaration cannot be enclosed in a new block, so its temporary needs a unique name.
    const std::string name = baseName + (isa<DeclStmt>(statement) ? std::to_string(++temporaryCount) : "");
    const auto* call = dyn_cast<CallExpr>(subexpression);
    const std::string category =
        isBuiltInCall(index, call) ? call->getDirectCallee()->getNameAsString() : subexpression->getStmtClassName();
    for (const unsigned isVolatile : {0U, 1U})
      if (const auto declaration =
              speller.spellType(subexpression->getType(), (isVolatile == 1 ? "volatile " : "") + name))
        edits.add(moveIntoVariable(index, subexpression, statement, *declaration, name),
                  makeRewriteKey(isVolatile, category));
  }
}

} // namespace clreduce::pass
