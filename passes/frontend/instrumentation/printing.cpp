// Delimits the output of each printf call, so that the comparison knows which text came from which call site.
#include "passes/frontend/instrumentation/instrumented_sources.h"
#include "passes/frontend/instrumentation/instrumenter.h"

#include <llvm/Support/Regex.h>

namespace clreduce {
namespace {

using namespace clang;

/// Returns true if the printf `call` may print a pointer. `format` is null if the format string is not a literal.
bool mayPrintAddress(const CallExpr* call, const StringLiteral* format) {
  static const llvm::Regex pointerConversion("(^|[^%])(%%)*%[-+ #0-9.]*p");
  if (format != nullptr) return pointerConversion.match(format->getBytes());
  return llvm::any_of(llvm::drop_begin(call->arguments()),
                      [](const Expr* argument) { return argument->getType()->isPointerType(); });
}

} // namespace

void delimitPrintfCalls(Instrumenter& instrumenter) {
  for (const auto* call : instrumenter.index.getNodes<CallExpr>()) {
    if (getCalledBuiltInName(instrumenter.index, call) != "printf" || call->getNumArgs() == 0) continue;
    const auto* format = dyn_cast<StringLiteral>(call->getArg(0)->IgnoreParenImpCasts());
    const std::string header =
        fmt::format(R"("\{:03o}{}{}\{:03o}")", int{PrintfHeader::start}, instrumenter.index.getSpan(call).first,
                    mayPrintAddress(call, format) ? PrintfHeader::addressSuffix : "", int{PrintfHeader::end});
    if (format != nullptr)
      instrumenter.wrapSpan(instrumenter.index.getSpan(format), header, "");
    else
      instrumenter.wrapSpan(instrumenter.index.getSpan(call), "(printf(" + header + "), ", ")");
  }
}

} // namespace clreduce
