// Inlines a function at all of its call sites and removes its definition.
//   Before: int f(int a) { return -a; } ... f(b)
//   After:  -b
#include "passes/frontend/expression_context.h"
#include "passes/frontend/function_utils.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

using SpanReplacements = std::vector<std::pair<Span, Text>>;

/// The body of a function, instantiated for one call site: local variables and labels get unique names, and parameters
/// are bound to the arguments.
class InlinedBody {
public:
  InlinedBody(const AstIndex& index, const FunctionDecl* function, const CallExpr* call, unsigned& freshNameCount)
      : index_(index) {
    for (const Stmt* node : index.getSubtree(function->getBody())) {
      if (const auto* label = dyn_cast<LabelStmt>(node))
        renameDeclaration(label->getDecl(), index.code.makeUnusedName(freshNameCount++));
      if (const auto* statement = dyn_cast<DeclStmt>(node))
        for (const Decl* local : statement->decls())
          if (const auto* variable = dyn_cast<VarDecl>(local))
            renameDeclaration(variable, index.code.makeUnusedName(freshNameCount++));
    }
    for (const auto [parameter, argument] : llvm::zip(function->parameters(), call->arguments()))
      bindParameter(parameter, skipImplicitNodes(argument), freshNameCount);
  }

  /// Returns the declarations of the parameters whose arguments cannot be substituted directly.
  const Text& getPrologue() const { return prologue_; }
  /// Returns the text of `span` in the body with all replacements applied.
  Text copyText(Span span) const { return index_.code.copyText(span, replacements_); }

private:
  void renameDeclaration(const NamedDecl* declaration, const std::string& name) {
    replacements_.emplace_back(index_.getNameSpan(declaration), name);
    for (const Stmt* use : index_.getUses(declaration))
      replacements_.emplace_back(Span::fromToken(index_.getSpan(use).getLastIndex()), name);
  }

  /// Substitutes `argument` for the uses of `parameter` if that is valid and adds few tokens. Otherwise declares a
  /// local variable in the prologue.
  void bindParameter(const ParmVarDecl* parameter, const Expr* argument, unsigned& freshNameCount) {
    const auto uses = index_.getUses(parameter);
    const auto canSubstitute = [&](const Stmt* use) {
      return acceptsType(index_, cast<Expr>(use), argument->getType()) &&
             (!mustBeLvalue(index_, cast<Expr>(use)) || argument->isModifiableLvalue(index_.ast) == Expr::MLV_Valid);
    };
    const bool isCheapToSubstitute = uses.size() <= 1 || index_.getSpan(argument).size() <= 3;
    if (isCheapToSubstitute && llvm::all_of(uses, canSubstitute)) {
      for (const Stmt* use : uses)
        replacements_.emplace_back(index_.getSpan(use), copyExpression(index_, argument, cast<Expr>(use)));
      return;
    }
    const std::string name = index_.code.makeUnusedName(freshNameCount++);
    renameDeclaration(parameter, name);
    prologue_ += formatDeclaration(index_, parameter->getType(), name) + " = " +
                 index_.code.copyText(index_.getSpan(argument)) + "; ";
  }

  const AstIndex& index_;
  SpanReplacements replacements_;
  Text prologue_;
};

/// Inserts the body of `function` before the statement that contains `call`, and replaces `call` with the value of the
/// final `return` statement. `freshNameCount` counts the generated names.
void inlineCall(const AstIndex& index, const FunctionDecl* function, const CallExpr* call, unsigned& freshNameCount,
                EditBuilder& builder) {
  const InlinedBody inlinedBody(index, function, call, freshNameCount);
  const Span body = index.getSpan(function->getBody());
  const auto returnStatements = findReturnStatements(index, function);
  const bool returnsOnlyAtEnd = !returnStatements.empty() && returnStatements.size() == 1 &&
                                index.getChildren(function->getBody()).back() == returnStatements[0];
  const ReturnStmt* finalReturn = returnsOnlyAtEnd ? returnStatements[0] : nullptr;
  const Stmt* statement = findEnclosingBlockItem(index, call);
  const FunctionDecl* caller = index.getEnclosingFunction(call);
  const bool hasSameReturnType =
      caller != nullptr && isSameType(index, caller->getReturnType(), function->getReturnType());
  const bool hasIncompatibleReturn = finalReturn == nullptr && !returnStatements.empty() && !hasSameReturnType;
  if (statement == nullptr || caller == function || call->getNumArgs() != function->getNumParams() ||
      hasIncompatibleReturn) {
    builder.invalidate();
    return;
  }
  const Text inlinedStatements =
      inlinedBody.getPrologue() +
      inlinedBody.copyText(
          {body.first + 1, finalReturn != nullptr ? index.getSpan(finalReturn).first : body.getLastIndex()});
  const Expr* result = finalReturn != nullptr ? skipImplicitNodes(finalReturn->getRetValue()) : nullptr;
  if (result == nullptr && isUsedAsStatement(index, call)) {
    builder.replace(index.getFullSpan(call), statement == call ? inlinedStatements : "{" + inlinedStatements + "}");
    return;
  }
  if (!inlinedStatements.bytes.empty()) builder.insertBefore(index.getFullSpan(statement).first, inlinedStatements);
  Text value = result != nullptr ? inlinedBody.copyText(index.getSpan(result))
                                 : makeReplacementConstant(index, call).value_or("0");
  if (result != nullptr && !acceptsType(index, call, result->getType()))
    value = "((" + formatDeclaration(index, call->getType()) + ")(" + value + "))";
  else if (result != nullptr && needsParentheses(index, result, call))
    value = "(" + value + ")";
  builder.replace(index.getSpan(call), value);
}

} // namespace

void inlineFunction(const AstIndex& index, EditCollector& edits) {
  // A higher `maxCallCount` produces large candidates that rarely reduce again. A lower limit leaves more functions in
  // the result.
  constexpr size_t maxCallCount = 4;
  for (const FunctionDecl* function : getFunctionDefinitions(index)) {
    const auto calls = index.getCalls(function);
    if (calls.empty() || calls.size() > maxCallCount || calls.size() != index.getUses(function).size()) continue;
    CascadingDeleteBuilder builder(index, EditKind::Rewrite);
    builder.removeDeclarationText(function);
    unsigned freshNameCount = 0;
    for (const CallExpr* call : calls) inlineCall(index, function, call, freshNameCount, builder);
    edits.add(builder);
  }
}

} // namespace clreduce::pass
