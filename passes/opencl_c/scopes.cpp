// Moves a variable between parameter, local and program scope, or replaces an expression with a new parameter.
//   Before: k() { int a = get_global_id(0); ... }
//   After:  k(int a) { ... }
#include "passes/frontend/expression_context.h"
#include "passes/frontend/function_utils.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns the function that contains all uses of `variable`, or null if there is no such function.
const FunctionDecl* findOnlyUsingFunction(const AstIndex& index, const VarDecl* variable) {
  const auto uses = index.getUses(variable);
  const FunctionDecl* firstFunction = uses.empty() ? nullptr : index.getEnclosingFunction(uses.front());
  return llvm::all_of(uses, [&](const Stmt* use) { return index.getEnclosingFunction(use) == firstFunction; })
             ? firstFunction
             : nullptr;
}

/// Adds edits that convert `variable` to a parameter of `function`.
void convertToParameter(const AstIndex& index, const VarDecl* variable, const FunctionDecl* function,
                        EditCollector& edits) {
  if (llvm::any_of(index.getUses(variable), [&](const Stmt* use) { return mustBeConstant(index, cast<Expr>(use)); }))
    return;
  QualType type = variable->getType();
  if (type->isArrayType()) type = index.ast.getArrayDecayedType(type);
  // An initializer often serves only to make the value opaque to the optimizer, as a parameter does. The value of an
  // unused variable is irrelevant, so such a variable is skipped.
  if (index.getUses(variable).empty() && variable->hasInit()) return;
  CascadingDeleteBuilder builder(index, variable->hasInit() ? EditKind::Replace : EditKind::Rewrite);
  builder.removeDeclarationText(variable);
  const Span declarationSpan = index.getFullSpan(variable);
  // A kernel parameter must not have the type size_t, so such a declaration cannot be copied.
  const bool canCopyDeclaration = index.isDeclaredAlone(variable) &&
                                  variable->getType().getAddressSpace() == LangAS::opencl_private &&
                                  type == variable->getType() && !type.getAsString().contains("size_t");
  addParameter(index, function, type,
               canCopyDeclaration ? index.code.copyText({declarationSpan.first,
                                                         index.code.findDelimiter(declarationSpan.first, {"=", ";"})})
                                  : formatDeclaration(index, type, variable->getNameAsString()),
               builder);
  edits.add(builder);
}

/// Adds edits that convert `variable` to a local variable of `function`.
void convertToLocalVariable(const AstIndex& index, const VarDecl* variable, const FunctionDecl* function,
                            EditCollector& edits) {
  const QualType type = variable->getType();
  if (!makeTypedConstant(index, type) || function->getBody() == nullptr) return;
  const Text value = variable->hasInit() ? " = " + index.code.copyText(index.getSpan(variable->getInit())) : "";
  edits.add(CascadingDeleteBuilder(index, EditKind::Rewrite)
                .removeDeclarationText(variable)
                .insertBefore(index.getSpan(function->getBody()).first + 1,
                              formatDeclaration(index, type, variable->getNameAsString()) + value + ";"));
}

/// Adds edits that convert `parameter` of `function` to a program-scope constant, so that callers need not pass it. The
/// parameter must be read-only, because mutable program-scope variables require OpenCL C 2.0.
void convertToProgramScope(const AstIndex& index, const ParmVarDecl* parameter, const FunctionDecl* function,
                           EditCollector& edits) {
  if (index.getCalls(function).empty() || !parameter->getType()->isArithmeticType() ||
      llvm::any_of(index.getUses(parameter), [&](const Stmt* use) { return mustBeLvalue(index, cast<Expr>(use)); }))
    return;
  edits.add(CascadingDeleteBuilder(index, EditKind::Rewrite)
                .removeDeclarationText(parameter)
                .insertBefore(index.getFullSpan(function).first,
                              "constant " +
                                  formatDeclaration(index, parameter->getType(), parameter->getNameAsString()) +
                                  " = 0;"));
}

/// Adds edits that replace `call` with a new parameter `name` that has the type of one of its arguments. Such an edit
/// is interesting if the failure depends only on that type.
void replaceCallWithParameter(const AstIndex& index, const CallExpr* call, const std::string& name,
                              EditCollector& edits) {
  for (const Expr* argument : call->arguments()) {
    const auto* reference = dyn_cast<DeclRefExpr>(skipImplicitNodes(argument));
    if (makeTypedConstant(index, argument->getType()) ||
        (reference != nullptr && isa<ParmVarDecl>(reference->getDecl())))
      continue;
    CascadingDeleteBuilder builder(index, EditKind::Replace);
    addParameter(index, index.getEnclosingFunction(call), argument->getType(),
                 formatDeclaration(index, argument->getType(), name), builder.removeExpression(call));
    edits.add(builder);
  }
}

} // namespace

void changeVariableScope(const AstIndex& index, EditCollector& edits) {
  for (const auto* variable : index.getNodes<VarDecl>()) {
    const FunctionDecl* function =
        index.getUses(variable).empty() ? getParentFunction(variable) : findOnlyUsingFunction(index, variable);
    if (function == nullptr || !index.getNameSpan(variable)) continue;
    const auto* parameter = dyn_cast<ParmVarDecl>(variable);
    if (parameter == nullptr) convertToParameter(index, variable, function, edits);
    if (parameter != nullptr && !index.getUses(variable).empty())
      convertToProgramScope(index, parameter, function, edits);
    if (variable->isFileVarDecl() || (parameter != nullptr && !index.getCalls(function).empty()))
      convertToLocalVariable(index, variable, function, edits);
  }
  // Convert unnamed values, such as get_global_id(0), to parameters too.
  const std::string name = index.code.makeUnusedName();
  for (const auto* value : index.getNodes<Expr>()) {
    const FunctionDecl* function = index.getEnclosingFunction(value);
    if (function != nullptr && isa<CallExpr>(value))
      replaceCallWithParameter(index, cast<CallExpr>(value), name, edits);
    if (function == nullptr || index.getSpan(value).size() < 3) continue;
    const bool isReplaceable = !isUsedAsStatement(index, value) && !isFixedOperand(index, value) &&
                               !mustBeConstant(index, value) && !isa_and_nonnull<ParenExpr>(index.getParent(value));
    if (!isReplaceable || !makeTypedConstant(index, value->getType()) || value->getType()->isArrayType()) continue;
    const QualType type = value->getType()->isIntegerType() && acceptsType(index, value, index.ast.IntTy)
                              ? index.ast.IntTy
                              : value->getType();
    EditBuilder builder(index.code, EditKind::Replace);
    addParameter(index, function, type, formatDeclaration(index, type, name),
                 builder.replace(index.getSpan(value), name));
    edits.add(builder);
  }
}

} // namespace clreduce::pass
