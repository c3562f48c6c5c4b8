// Replaces the uses of a variable with its initial or assigned value (forward substitution).
//   Before: int a = b + 1; f(a);
//   After:  f(b + 1);
#include "passes/frontend/cascading_delete_builder.h"
#include "passes/frontend/expression_context.h"
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

using namespace clang;

namespace {

/// Returns the assignment statement whose left-hand side is `use`, or null if there is none.
const BinaryOperator* findAssignmentStatement(const AstIndex& index, const Stmt* use) {
  const auto* assignment = dyn_cast_or_null<BinaryOperator>(index.getParent(use));
  const bool isAssignmentTarget =
      assignment != nullptr && assignment->getOpcode() == BO_Assign && skipImplicitNodes(assignment->getLHS()) == use;
  return isAssignmentTarget && isUsedAsStatement(index, assignment) ? assignment : nullptr;
}

/// Replaces each of `uses` of `variable` with `value`, with a cast if the types are incompatible. Invalidates `builder`
/// if a substitution is impossible.
void substituteValue(const AstIndex& index, const VarDecl* variable, const Expr* value,
                     llvm::ArrayRef<const Stmt*> uses, EditBuilder& builder) {
  value = skipImplicitNodes(value);
  if (isa<InitListExpr>(value)) builder.invalidate();
  for (const Stmt* node : uses) {
    const auto* use = cast<Expr>(node);
    if (index.getSpan(value).contains(index.getSpan(use)) ||
        (mustBeLvalue(index, use) && value->isModifiableLvalue(index.ast) != Expr::MLV_Valid))
      builder.invalidate();
    if (acceptsType(index, use, value->getType())) {
      builder.replace(index.getSpan(use), copyExpression(index, value, use));
    } else {
      if (!variable->getType()->isScalarType() && !variable->getType()->isVectorType()) builder.invalidate();
      const Text text = index.code.copyText(index.getSpan(value));
      builder.replace(index.getSpan(use), "((" + formatDeclaration(index, variable->getType()) + ")" +
                                              (index.getSpan(value).size() > 1 ? "(" + text + ")" : text) + ")");
    }
  }
}

} // namespace

void inlineVariable(const AstIndex& index, EditCollector& edits) {
  // A higher `maxUseCount` produces large candidates that rarely reduce again. A lower limit leaves more variables in
  // the result.
  constexpr size_t maxUseCount = 8;
  for (const auto* variable : index.getNodes<VarDecl>()) {
    const auto uses = index.getUses(variable);
    if (uses.empty() || uses.size() > maxUseCount) continue;
    if (variable->hasInit() && !isa<ParmVarDecl>(variable)) {
      CascadingDeleteBuilder builder(index, EditKind::Rewrite);
      substituteValue(index, variable, variable->getInit(), uses, builder.removeDeclarationText(variable));
      edits.add(builder);
    }
    // Propagate each assigned value to the uses that precede the next assignment.
    for (size_t useIndex = 0; useIndex < uses.size(); ++useIndex) {
      const BinaryOperator* assignment = findAssignmentStatement(index, uses[useIndex]);
      if (assignment == nullptr) continue;
      const auto reachedUses =
          uses.drop_front(useIndex + 1)
              .drop_while([&](const Stmt* use) { return index.getSpan(assignment).contains(index.getSpan(use)); })
              .take_until([&](const Stmt* use) { return findAssignmentStatement(index, use) != nullptr; });
      if (reachedUses.empty()) continue;
      CascadingDeleteBuilder builder(index, EditKind::Rewrite);
      if (reachedUses.size() + 1 == uses.size()) builder.removeDeclarationText(variable);
      substituteValue(index, variable, assignment->getRHS(), reachedUses, builder.removeStatement(assignment));
      edits.add(builder);
    }
  }
}

} // namespace clreduce::pass
