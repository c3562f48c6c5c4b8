// Reduces the width of vector types, and updates vector literals, swizzles, loads and stores.
//   Before: (float4)(1, 2, 3, 4)
//   After:  (float2)(1, 2)
#include "passes/frontend/expression_context.h"
#include "passes/frontend/type_utils.h"

#include <set>

namespace clreduce::pass {

using namespace clang;

namespace {

/// Truncates the vector literal `list` to `newWidth` items, or replaces it with zero unless it has one item per
/// component.
void narrowLiteral(const AstIndex& index, const InitListExpr* list, unsigned newWidth, EditBuilder& builder) {
  const auto items = index.getChildren(list);
  const bool hasOnlyScalars = items.size() == getVectorWidth(list->getType());
  if (!hasOnlyScalars) builder.replace(index.getSpan(list), "(0)");
  for (size_t itemIndex = newWidth; hasOnlyScalars && itemIndex < items.size(); ++itemIndex)
    builder.removeListItem(index.getSpan(items[itemIndex]));
}

/// Updates `swizzle` for the change of all vectors of `oldWidth` to `newWidth`.
void narrowSwizzle(const AstIndex& index, const ExtVectorElementExpr* swizzle, unsigned oldWidth, unsigned newWidth,
                   EditBuilder& builder) {
  const QualType base = swizzle->getBase()->getType();
  const unsigned oldBaseWidth = getVectorWidth(base->isPointerType() ? base->getPointeeType() : base);
  const unsigned newBaseWidth = oldBaseWidth == oldWidth ? newWidth : oldBaseWidth;
  llvm::SmallVector<uint32_t> components;
  swizzle->getEncodedElementAccess(components);
  if (oldBaseWidth != oldWidth && components.size() != oldWidth) return;
  if (components.size() == oldWidth) components.resize(newWidth);
  const Span span = index.getSpan(swizzle);
  if (newBaseWidth == 1) {
    builder.replace(span.size() > 2 ? Span{span.end - 2, span.end} : Span{}, swizzle->isArrow() ? "[0]" : "");
    return;
  }
  for (uint32_t& component : components) component %= newBaseWidth;
  builder.replace(Span::fromToken(span.getLastIndex()), formatSwizzleSelector(components, newBaseWidth));
}

/// The arguments of a call of vloadN or vstoreN.
struct VectorAccess {
  const Expr* value; ///< The stored value; null for a load.
  const Expr* offset;
  const Expr* pointer;
  unsigned width;
};

/// Returns the arguments of `call`, or std::nullopt if it does not call vloadN or vstoreN.
std::optional<VectorAccess> matchVectorAccess(const AstIndex& index, const CallExpr* call) {
  const auto callee = TypeSpelling::parse(index.code[index.getSpan(call).first]);
  const unsigned argumentCount = call->getNumArgs();
  if (!callee || !callee->element.empty() || !isBuiltInCall(index, call) || argumentCount < 2) return std::nullopt;
  return VectorAccess{argumentCount > 2 ? call->getArg(0) : nullptr, call->getArg(argumentCount - 2),
                      call->getArg(argumentCount - 1), static_cast<unsigned>(std::stoi(callee->width))};
}

Text copyAsPostfixOperand(const AstIndex& index, const Expr* expression) {
  const Span span = index.getSpan(expression);
  return span.size() == 1 ? index.code.copyText(span) : "(" + index.code.copyText(span) + ")";
}

/// Replaces `vload4(i, p)` with `p[i]`, or `vstore4(v, i, p)` with `p[i] = v`. One operand is not moved, so other
/// replacements can still apply inside it.
void scalarizeAccess(const AstIndex& index, const CallExpr* call, const VectorAccess& access, EditBuilder& builder) {
  const Span callSpan = index.getSpan(call);
  const Span unmovedOperand = index.getSpan(access.value != nullptr ? access.value : access.offset);
  if (!unmovedOperand || !index.getSpan(access.offset) || !index.getSpan(access.pointer)) {
    builder.invalidate();
    return;
  }
  Text prefix = copyAsPostfixOperand(index, access.pointer) + "[";
  if (access.value != nullptr) prefix += index.code.copyText(index.getSpan(access.offset)) + "] = ";
  builder.replace({callSpan.first, unmovedOperand.first}, prefix)
      .replace({unmovedOperand.end, callSpan.end}, access.value != nullptr ? "" : "]");
}

/// Adds edits that replace only `call` with a scalar access, in case the failure requires other vectors of the same
/// width.
void addScalarAccessEdit(const AstIndex& index, const CallExpr* call, const VectorAccess& access,
                         EditCollector& edits) {
  if (!index.getSpan(access.pointer) || (access.value != nullptr && !index.getSpan(access.value))) return;
  const Text element = "*" + copyAsPostfixOperand(index, access.pointer);
  const Text scalar = access.value != nullptr ? element + " = " + copyAsPostfixOperand(index, access.value) + ".x"
                                              : "(" + formatDeclaration(index, call->getType()) + ")" + element;
  edits.add(EditBuilder(index.code, EditKind::Replace).replace(index.getSpan(call), scalar));
}

/// Adds edits that change all vectors of `oldWidth` to `newWidth` in one edit, because built-in functions require
/// operands of equal width.
void narrowVectorsOfWidth(const AstIndex& index, unsigned oldWidth, unsigned newWidth, EditCollector& edits) {
  EditBuilder builder(index.code, EditKind::Replace);
  for (auto& [span, typeName] : findTypeSpellings(index.code)) {
    if (typeName.width != std::to_string(oldWidth)) continue;
    if (typeName.element.empty() && newWidth == 1) continue; // vload1 and vstore1 do not exist.
    typeName.width = newWidth == 1 ? "" : std::to_string(newWidth);
    builder.replace(span, typeName.toString());
  }
  for (const auto* call : index.getNodes<CallExpr>())
    if (const auto access = matchVectorAccess(index, call); access && access->width == oldWidth && newWidth == 1)
      scalarizeAccess(index, call, *access, builder);
  for (const auto* list : index.getNodes<InitListExpr>())
    if (getVectorWidth(list->getType()) == oldWidth) narrowLiteral(index, list, newWidth, builder);
  for (const auto* swizzle : index.getNodes<ExtVectorElementExpr>())
    narrowSwizzle(index, swizzle, oldWidth, newWidth, builder);
  edits.add(builder);
}

} // namespace

void narrowVectors(const AstIndex& index, EditCollector& edits) {
  std::set<unsigned> widths;
  for (const auto& [span, typeName] : findTypeSpellings(index.code))
    if (!typeName.width.empty()) widths.insert(static_cast<unsigned>(std::stoi(typeName.width)));
  // Image functions and `cross` accept only specific widths.
  for (const auto* call : index.getNodes<CallExpr>())
    if (const std::string_view name = index.code[index.getSpan(call).first]; name.contains("_image") || name == "cross")
      for (const Expr* argument : call->arguments()) widths.erase(getVectorWidth(argument->getType()));
  for (const unsigned oldWidth : widths)
    for (const unsigned newWidth : {1U, 2U, 3U, 4U, 8U})
      if (newWidth < oldWidth) narrowVectorsOfWidth(index, oldWidth, newWidth, edits);
  for (const auto* call : index.getNodes<CallExpr>())
    if (const auto access = matchVectorAccess(index, call)) addScalarAccessEdit(index, call, *access, edits);

  for (const auto* list : index.getNodes<InitListExpr>()) { // A single scalar is broadcast to all components.
    const auto items = index.getChildren(list);
    const Span span = index.getSpan(list);
    if (list->getType()->isVectorType() && index.code[span.first] == "(" && items.size() > 1)
      for (const Stmt* item : items)
        if (cast<Expr>(item)->getType()->isScalarType())
          edits.add(EditBuilder(index.code)
                        .removeSurroundingTokens({span.first + 1, span.getLastIndex()}, index.getSpan(item)));
  }
}

} // namespace clreduce::pass
