// UB checks for `restrict` violations, and for comparisons of unrelated pointers. They rely on Oclgrind, which stores
// an object's ID in the top 16 bits of an address.
#include "passes/frontend/expression_context.h"
#include "passes/frontend/instrumentation/instrumenter.h"
#include "passes/frontend/type_utils.h"

namespace clreduce {
namespace {

using namespace clang;

/// Records an access, and returns nonzero if it conflicts with an earlier one. `s[0..3]` are the first and last
/// addresses read and written through the restrict pointer, `s[4..7]` the same for all other pointers, and `s[8]` an
/// address in the object that the restrict pointer points to.
constexpr const char* accessTrackerSource = R"(
__attribute__((weak)) int clreduce_touch(private ulong *s, ulong first, ulong size, int isOther, int writes) {
  if (first >> 48 != s[8] >> 48) return 0;
  const ulong last = size ? first + size - 1 : first | 0xFFFFFFFFFFFF;
  private ulong *own = s + 4 * isOther + 2 * writes, *theirs = s + 4 * !isOther;
  own[0] = own[0] && own[0] < first ? own[0] : first;
  own[1] = max(own[1], last);
  return (first <= theirs[3] && theirs[2] <= last) || (writes && first <= theirs[1] && theirs[0] <= last);
})";

QualType getPointeeOrElementType(const AstIndex& index, const VarDecl* variable) {
  const QualType type = variable->getType();
  return type->isArrayType() ? index.ast.getBaseElementType(type) : type->getPointeeType();
}

/// Returns the subscript or dereference that accesses memory through the pointer `use`, or null if the pointer escapes.
const Expr* findPointerAccess(const AstIndex& index, const Expr* use) {
  const auto* sum = dyn_cast_or_null<BinaryOperator>(getParentIgnoringParens(index, use));
  if (sum != nullptr && sum->isAdditiveOp() && sum->getType()->isPointerType()) return findPointerAccess(index, sum);
  const auto* access = dyn_cast_or_null<Expr>(getParentIgnoringParens(index, use));
  const auto* unary = dyn_cast_or_null<UnaryOperator>(access);
  if (!isa_and_nonnull<ArraySubscriptExpr>(access) && (unary == nullptr || unary->getOpcode() != UO_Deref))
    return nullptr;
  const auto* address = dyn_cast_or_null<UnaryOperator>(getParentIgnoringParens(index, access));
  return access->getType()->isArrayType() || (address != nullptr && address->getOpcode() == UO_AddrOf) ? nullptr
                                                                                                       : access;
}

/// Inserts a conflict check for `use`, a use of `variable`. `state` names the array that tracks the accesses for
/// `restricted`. A pointer that escapes counts as an access to the rest of its object.
void instrumentPointerUse(Instrumenter& instrumenter, const std::string& state, const VarDecl* restricted,
                          const VarDecl* variable, const Expr* use) {
  const AstIndex& index = instrumenter.index;
  const auto* binary = dyn_cast_or_null<BinaryOperator>(getParentIgnoringParens(index, use));
  const bool isCompared = binary != nullptr && binary->isComparisonOp();
  const bool isUnevaluated = isa_and_nonnull<UnaryExprOrTypeTraitExpr>(getParentIgnoringParens(index, use));
  if (mustBeLvalue(index, use) || isCompared || isUnevaluated) return;
  const Expr* access = findPointerAccess(index, use);
  const auto* member = dyn_cast_or_null<MemberExpr>(getParentIgnoringParens(index, use));
  const Expr* accessed = access != nullptr ? access : member;
  const bool isWrite = accessed != nullptr ? mustBeLvalue(index, accessed)
                                           : !getPointeeOrElementType(index, variable).isConstQualified();
  const std::string name = instrumenter.generateName();
  const std::string checkSuffix =
      fmt::format("); if (clreduce_touch({}, (ulong){}, {}, {:d}, {:d})) {} {}; }}))", state, name,
                  accessed != nullptr ? "sizeof *" + name : "0", variable != restricted, isWrite,
                  instrumenter.buildReportStatement(
                      use->getExprLoc(),
                      fmt::format("the restrict pointer {} aliases another pointer", restricted->getName().str()),
                      InstrumentedSources::suspectedBehaviorPrefix),
                  name);
  instrumenter.wrapSpan(
      index.getSpan(access != nullptr ? access : use),
      fmt::format("({}({{ __auto_type {} = {}(", access != nullptr ? "*" : "", name, access != nullptr ? "&" : ""),
      checkSuffix);
}

/// Returns `restricted` and the pointers and arrays that are known not to be based on it. `start` is the index of the
/// token at which its scope begins.
std::set<const Decl*> findAliasRoots(const AstIndex& index, const VarDecl* restricted, uint32_t start) {
  std::set<const Decl*> roots;
  const auto mayBeBasedOnRestricted = [&](const Stmt* node) {
    const auto* use = dyn_cast<DeclRefExpr>(node);
    return use != nullptr && use->getType()->isPointerType() &&
           (use->getDecl() == restricted || !roots.contains(use->getDecl()));
  };
  const auto isModification = [&](const Stmt* use) { return mustBeLvalue(index, cast<Expr>(use)); };
  for (const auto* variable : index.getNodes<VarDecl>()) {
    const QualType target = getPointeeOrElementType(index, variable);
    if (target.isNull() || target.getAddressSpace() != getPointeeOrElementType(index, restricted).getAddressSpace())
      continue;
    const bool isDeclaredEarlier = index.getSpan(variable->getLocation()).first < start;
    const bool hasIndependentValue = variable->hasInit() &&
                                     llvm::none_of(index.getSubtree(variable->getInit()), mayBeBasedOnRestricted) &&
                                     llvm::none_of(index.getUses(variable), isModification);
    if (isDeclaredEarlier || variable->getType().isRestrictQualified() || hasIndependentValue) roots.insert(variable);
  }
  return roots;
}

void instrumentRestrictPointer(Instrumenter& instrumenter, const VarDecl* restricted) {
  const AstIndex& index = instrumenter.index;
  const FunctionDecl* function = getParentFunction(restricted);
  const DeclStmt* statement = index.getDeclStmt(restricted);
  if (function == nullptr || !function->doesThisDeclarationHaveABody()) return;
  // Each buffer of a launch is a separate object, so the parameters of a kernel that is never called cannot alias.
  if (statement == nullptr ? isKernel(function) && index.getUses(function).empty()
                           : !isa_and_nonnull<CompoundStmt>(index.getParent(statement)))
    return;
  const Span block = index.getSpan(statement != nullptr ? index.getParent(statement) : function->getBody());
  const uint32_t start = statement != nullptr ? index.getSpan(statement).getLastIndex() : block.first;
  const std::string state = instrumenter.generateName();
  const std::string pointer = restricted->getNameAsString();
  const bool hasValue = statement == nullptr || restricted->hasInit();
  instrumenter.addToPrelude(accessTrackerSource);
  instrumenter.wrapSpan(Span::fromToken(start), "",
                        fmt::format(" ulong {0}[9] = {{0}}; {0}[8] = (ulong){1};", state, hasValue ? pointer : "0"));
  for (const Stmt* use : index.getUses(restricted))
    if (const auto* assignment = dyn_cast_or_null<BinaryOperator>(getParentIgnoringParens(index, use));
        assignment != nullptr && assignment->getOpcode() == BO_Assign && mustBeLvalue(index, cast<Expr>(use)))
      instrumenter.wrapSpan(index.getSpan(assignment), "(", fmt::format(", {0}[8] = (ulong){1}, {1})", state, pointer));
  const std::set<const Decl*> roots = findAliasRoots(index, restricted, start);
  for (const auto* variable : index.getNodes<VarDecl>()) {
    if (!roots.contains(variable)) continue;
    for (const Stmt* use : index.getUses(variable)) {
      // A root that is initialised from this variable has its own checks.
      const bool initializesRoot =
          roots.contains(index.getEnclosingDecl(use)) && findPointerAccess(index, cast<Expr>(use)) == nullptr;
      const bool isInScope = Span{start, block.end}.contains(index.getSpan(use));
      if (isInScope && !mustBeConstant(index, cast<Expr>(use)) && !initializesRoot)
        instrumentPointerUse(instrumenter, state, restricted, variable, cast<Expr>(use));
    }
  }
}

void instrumentPointerComparison(Instrumenter& instrumenter, const BinaryOperator* binary) {
  if ((!binary->isRelationalOp() && binary->getOpcode() != BO_Sub) || !binary->getRHS()->getType()->isPointerType())
    return;
  const std::string left = instrumenter.generateName();
  const std::string right = instrumenter.generateName();
  instrumenter.wrapSpan(
      instrumenter.index.getSpan(binary), "({ __auto_type " + left + " = ",
      fmt::format("; if (((ulong){0} ^ (ulong){1}) >> 48) {2} {0} {3} {1}; }})", left, right,
                  instrumenter.buildReportStatement(binary->getExprLoc(),
                                                    "pointers into different objects are compared or subtracted"),
                  binary->getOpcodeStr().str()));
  instrumenter.replaceToken(instrumenter.index.getSpan(binary->getOperatorLoc()), "; __auto_type " + right + " = ");
}

} // namespace

void insertPointerChecks(Instrumenter& instrumenter) {
  for (const Expr* expression : instrumenter.getRuntimeExpressions())
    if (const auto* binary = dyn_cast<BinaryOperator>(expression)) instrumentPointerComparison(instrumenter, binary);
  for (const auto* variable : instrumenter.index.getNodes<VarDecl>())
    if (variable->getType().isRestrictQualified() && variable->getIdentifier() != nullptr)
      instrumentRestrictPointer(instrumenter, variable);
}

} // namespace clreduce
