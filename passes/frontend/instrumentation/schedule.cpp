// Variants that change the order of work-items, the results of atomic operations, and the addresses of objects.
#include "passes/frontend/expression_context.h"
#include "passes/frontend/instrumentation/instrumenter.h"
#include "passes/frontend/type_utils.h"

namespace clreduce {
namespace {

using namespace clang;

/// Permutes the local and group IDs. Runs 0 to 3 reverse them, rotate them by 1, rotate them by half, and put the even
/// IDs first.
constexpr const char* workItemPermutationSource = R"(
__attribute__((weak)) size_t clreduce_part(size_t i, size_t n) {
  const size_t parts[] = {n - 1 - i, (i + 1) % n, (i + n / 2) % n, 2 * i < n ? 2 * i : 2 * (i - (n + 1) / 2) + 1};
  return parts[CLREDUCE_RUN];
}
__attribute__((weak)) size_t clreduce_local(uint d) { return clreduce_part(get_local_id(d), get_local_size(d)); }
__attribute__((weak)) size_t clreduce_group(uint d) { return clreduce_part(get_group_id(d), get_num_groups(d)); }
__attribute__((weak)) size_t clreduce_global(uint d) { return get_global_offset(d) + clreduce_group(d) * get_local_size(d) + clreduce_local(d); }
#undef get_local_id
#undef get_group_id
#undef get_global_id
#define get_local_id clreduce_local
#define get_group_id clreduce_group
#define get_global_id clreduce_global
#define get_local_linear_id() ((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))
#define CLREDUCE_ID(d) (get_global_id(d) - get_global_offset(d))
#define get_global_linear_id() ((CLREDUCE_ID(2) * get_global_size(1) + CLREDUCE_ID(1)) * get_global_size(0) + CLREDUCE_ID(0))
)";

/// Adds a different offset to the address of each object, and changes the relative order of the objects.
constexpr const char* addressPerturbationSource = R"(
__attribute__((weak)) ulong clreduce_distance(ulong x, ulong unit) { return ((x >> 48) * 2654435761 % 1000003 * 2 + 1 + CLREDUCE_RUN) * unit; }
__attribute__((weak)) ulong clreduce_address(ulong x, ulong unit) {
  return x ? (x + clreduce_distance(x, unit) + 0x5A5A00000000) ^ (CLREDUCE_RUN ? 0x7FFFUL : 0x2A5AUL) << 48 : 0;
}
__attribute__((weak)) ulong clreduce_pointer(ulong y, ulong unit) {
  const ulong x = y ^ (CLREDUCE_RUN ? 0x7FFFUL : 0x2A5AUL) << 48;
  return y ? x - clreduce_distance(x, unit) - 0x5A5A00000000 : 0;
})";

std::vector<const Expr*> findAtomicCalls(const Instrumenter& instrumenter) {
  std::vector<const Expr*> calls = instrumenter.getRuntimeExpressions();
  std::erase_if(calls, [&](const Expr* expression) {
    return !getCalledBuiltInName(instrumenter.index, expression).starts_with("atom");
  });
  return calls;
}

/// Returns true if one work-item may execute `node` more than once.
bool mayExecuteRepeatedly(const AstIndex& index, const Stmt* node) {
  for (const Stmt* ancestor = node; ancestor != nullptr;
       ancestor = index.getParent(ancestor) != nullptr ? index.getParent(ancestor)
                                                       : index.getDeclStmt(index.getEnclosingDecl(ancestor)))
    if (isLoop(ancestor)) return true;
  return !isKernel(index.getEnclosingFunction(node)) || !index.getNodes<GotoStmt>().empty();
}

} // namespace

void varyWorkItemOrder(Instrumenter& instrumenter) {
  if (!findAtomicCalls(instrumenter).empty()) instrumenter.addToPrelude(workItemPermutationSource);
}

// Oclgrind runs a work-item until its next barrier, but a device may interleave other work-items between any two atomic
// operations. Perturbing their results therefore changes every output that depends on them.
void varyInterleaving(Instrumenter& instrumenter) {
  const std::vector<const Expr*> atomics = findAtomicCalls(instrumenter);
  const auto dependsOnInterleaving = [&](const Expr* call) {
    const bool hasUsedIntegerResult = call->getType()->isIntegerType() && !isValueUnused(instrumenter.index, call);
    const bool isCompareExchange =
        matchesNamePattern(getCalledBuiltInName(instrumenter.index, call), ".*(cmp|compare).*");
    const bool mayInterleave = atomics.size() > 1 || mayExecuteRepeatedly(instrumenter.index, call);
    return hasUsedIntegerResult && !isCompareExchange && mayInterleave;
  };
  for (unsigned siteCount = 0; const Expr* call : atomics)
    if (dependsOnInterleaving(call))
      instrumenter.wrapSpan(instrumenter.index.getSpan(call),
                            fmt::format("(({})(2 * (ulong)", formatDeclaration(instrumenter.index, call->getType())),
                            fmt::format(" + {}))", ++siteCount));
}

void varyAddresses(Instrumenter& instrumenter) {
  constexpr unsigned bufferAlignment = 128; // The minimum buffer alignment that OpenCL allows is sizeof(long16).
  for (const Expr* expression : instrumenter.getRuntimeExpressions()) {
    const auto* cast = dyn_cast<ExplicitCastExpr>(expression);
    if (cast == nullptr || (cast->getCastKind() != CK_PointerToIntegral && cast->getCastKind() != CK_IntegralToPointer))
      continue;
    const bool isPointerToInteger = cast->getCastKind() == CK_PointerToIntegral;
    const LangAS addressSpace =
        (isPointerToInteger ? cast->getSubExpr() : cast)->getType()->getPointeeType().getAddressSpace();
    instrumenter.addToPrelude(addressPerturbationSource);
    instrumenter.wrapSpan(instrumenter.index.getSpan(cast->getSubExpr()),
                          isPointerToInteger ? " clreduce_address((ulong)(" : " clreduce_pointer((ulong)(",
                          fmt::format("), {})", addressSpace == LangAS::opencl_global ? bufferAlignment : 1));
  }
}

} // namespace clreduce
