// Passes a struct by pointer instead of by value. This preserves semantics if all arguments are lvalues in the same
// address space and the function modifies only its local variables.
//   Before: int f(big v); f(*p);
//   After:  int f(global const big *v); f(p);
#include "passes/frontend/function_utils.h"
#include "passes/workarounds/safety.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns true if `function` and its transitive callees modify only their local variables. `visited` contains the
/// functions that have already been checked.
bool modifiesOnlyLocalVariables(const AstIndex& index, const FunctionDecl* function, std::set<const Decl*>& visited) {
  if (function == nullptr || !function->hasBody()) return false;
  if (!visited.insert(function->getCanonicalDecl()).second) return true;
  return llvm::all_of(getDescendants(function->getBody()), [&](const Stmt* node) {
    if (const auto* call = dyn_cast<CallExpr>(node))
      return isBuiltInCall(index, call)
                 ? call->getDirectCallee()->hasAttr<ConstAttr>() || call->getDirectCallee()->hasAttr<PureAttr>()
                 : modifiesOnlyLocalVariables(index, call->getDirectCallee(), visited);
    const auto* lvalue = dyn_cast<Expr>(node);
    if (lvalue == nullptr || lvalue != skipImplicitNodes(lvalue) || !mustBeLvalue(index, lvalue))
      return !isa<AsmStmt>(node);
    const auto* use = dyn_cast<DeclRefExpr>(lvalue);
    const auto* element = dyn_cast<ArraySubscriptExpr>(lvalue);
    if (element != nullptr)
      use = skipImplicitNodes(element->getBase())->getType()->isArrayType()
                ? dyn_cast<DeclRefExpr>(skipImplicitNodes(element->getBase()))
                : nullptr;
    const auto* member = dyn_cast<MemberExpr>(lvalue);
    const auto* swizzle = dyn_cast<ExtVectorElementExpr>(lvalue);
    const auto* variable = use != nullptr ? dyn_cast<VarDecl>(use->getDecl()) : nullptr;
    return isa<ParenExpr>(lvalue) || (member != nullptr && !member->isArrow()) ||
           (swizzle != nullptr && !swizzle->isArrow()) || (variable != nullptr && variable->hasLocalStorage());
  });
}

/// Adds edits that pass `parameter` of `function` by pointer, if all calls and uses permit it.
void addPointerParameterEdit(const AstIndex& index, const FunctionDecl* function, const ParmVarDecl* parameter,
                             EditCollector& edits) {
  const unsigned parameterIndex = parameter->getFunctionScopeIndex();
  EditBuilder builder(index.code);
  std::set<LangAS> addressSpaces;
  for (const CallExpr* call : index.getCalls(function)) {
    const Expr* argument = skipImplicitNodes(call->getArg(parameterIndex));
    if (!argument->isLValue() || !allowsPlainAccess(index, argument) || hasVolatilePart(index, argument->getType()) ||
        !llvm::all_of(call->arguments(), [&](const Expr* operand) { return isPure(index, operand); }))
      return;
    builder.addDependency(Dependency::Kind::Expression, index.getSpan(call));
    addressSpaces.insert(argument->getType().getAddressSpace());
    const auto* unary = dyn_cast<UnaryOperator>(argument);
    const uint32_t first = index.getSpan(argument).first;
    unary != nullptr && unary->getOpcode() == UO_Deref ? builder.remove(Span::fromToken(first))
                                                       : builder.insertBefore(first, "&");
  }
  if (addressSpaces.size() != 1) return;
  for (const Stmt* use : index.getUses(parameter)) {
    if (!isReadOnlyUse(index, cast<Expr>(use))) return;
    const Span span = index.getSpan(use);
    index.code[span.end] == "." ? builder.replace(Span::fromToken(span.end), "->") : builder.wrap(span, "(*", ")");
  }
  const std::map<LangAS, std::string> addressSpaceKeywords{
      {LangAS::opencl_global, "global "}, {LangAS::opencl_local, "local "}, {LangAS::opencl_constant, "constant "}};
  const std::string qualifiers =
      (addressSpaceKeywords.contains(*addressSpaces.begin()) ? addressSpaceKeywords.at(*addressSpaces.begin()) : "") +
      (parameter->getType().isConstQualified() ? "" : "const ");
  for (const FunctionDecl* declaration : function->redecls()) {
    const ParmVarDecl* redeclaredParameter = declaration->getParamDecl(parameterIndex);
    if (!index.getNameSpan(redeclaredParameter)) return;
    builder.insertBefore(index.getFullSpan(redeclaredParameter).first, qualifiers)
        .insertBefore(index.getNameSpan(redeclaredParameter).first, "*");
  }
  builder.addDependency(Dependency::Kind::Definition, index.getFullSpan(function))
      .addDependency(Dependency::Kind::Uses, {}, function->getNameAsString());
  edits.add(builder, makeRewriteKey(0));
}

} // namespace

void passStructByPointer(const AstIndex& index, EditCollector& edits) {
  if (index.code.getTestCase().getLinkOptions()) return; // Another translation unit may call the function.
  for (const FunctionDecl* function : getFunctionDefinitions(index))
    for (const ParmVarDecl* parameter : function->parameters()) {
      const bool isNonVolatileRecord =
          parameter->getType()->isRecordType() && !hasVolatilePart(index, parameter->getType());
      if (std::set<const Decl*> visited;
          isNonVolatileRecord && !isKernel(function) && modifiesOnlyLocalVariables(index, function, visited))
        addPointerParameterEdit(index, function, parameter, edits);
    }
}

} // namespace clreduce::pass
