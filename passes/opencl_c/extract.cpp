// Replaces a C++ source with a kernel that contains one of its expressions or statements, with instantiated types.
//   Before: template <class T> struct s { T v; auto f() { return v.hi; } }; ...
//   After:  kernel void a(int3 b) { b.hi; }
#include "passes/frontend/template_utils.h"
#include "passes/frontend/type_utils.h"

#include <llvm/ADT/StringExtras.h>

namespace clreduce::pass {

using namespace clang;

namespace {

/// Builds a kernel from one AST node. Each value that depends on a user declaration outside the node becomes a kernel
/// parameter.
class KernelExtractor {
public:
  KernelExtractor(const AstIndex& index, const Stmt* root)
      : index_(index), span_(isa<Expr>(root) ? index.getSpan(root) : index.getFullSpan(root)) {
    collectReplacements(root);
  }

  /// Returns the edit that replaces the source with the kernel. The edit is invalid if extraction is impossible.
  EditBuilder buildEdit() const {
    EditBuilder builder(index_.code, EditKind::Replace);
    const bool isSingleParameter = replacements_.size() == 1 && replacements_.front().first.size() == span_.size();
    if (!isExtractable_ || !span_ || isSingleParameter) return builder.invalidate();
    const Text body = index_.code.copyText(span_, replacements_) +
                      (index_.code.hasSpelling(span_.getLastIndex(), {";", "}"}) ? "" : ";");
    return builder.replace(
        index_.code.getTestCase().getParts().front().tokens,
        fmt::format("kernel void {}({}) {{ ", index_.code.makeUnusedName(), joinStrings(parameters_, ", ")) + body +
            " }");
  }

private:
  void collectReplacements(const Stmt* node) {
    const auto* constant = dyn_cast_or_null<SubstNonTypeTemplateParmExpr>(node);
    if (Expr::EvalResult value; constant != nullptr && constant->EvaluateAsInt(value, index_.ast))
      replacements_.emplace_back(index_.getSpan(node), llvm::toString(value.Val.getInt(), 10));
    else if (node != nullptr && isExternalValue(node))
      replaceWithParameter(cast<Expr>(node));
    else if (node != nullptr)
      for (const Stmt* child : node->children()) collectReplacements(child);
  }

  /// Returns true if `node` depends on a user declaration or an object outside the extracted code.
  bool isExternalValue(const Stmt* node) const {
    const auto isDeclaredOutside = [&](const Decl* declaration) {
      return declaration != nullptr && !declaration->isImplicit() && index_.getSpan(declaration->getLocation()) &&
             !span_.contains(index_.getSpan(declaration->getLocation()));
    };
    if (const auto* use = dyn_cast<DeclRefExpr>(node)) return isDeclaredOutside(use->getDecl());
    if (const auto* member = dyn_cast<MemberExpr>(node)) return isDeclaredOutside(member->getMemberDecl());
    if (const auto* call = dyn_cast<CallExpr>(node)) return isDeclaredOutside(call->getCalleeDecl());
    return isa<CXXThisExpr, CXXConstructExpr, LambdaExpr>(node);
  }

  void replaceWithParameter(const Expr* value) {
    const QualType type = value->getType();
    const Span span = index_.getSpan(value);
    const QualType parameterType =
        type->isEnumeralType() || type->isBooleanType() ? index_.ast.IntTy : type.getCanonicalType();
    isExtractable_ = isExtractable_ && span &&
                     (parameterType->isArithmeticType() || parameterType->isVectorType() ||
                      parameterType->isPointerType() || parameterType->isImageType());
    const auto overlapsValue = [&](const auto& replacement) {
      return replacement.first.contains(span) || span.contains(replacement.first);
    };
    if (!isExtractable_ || llvm::any_of(replacements_, overlapsValue)) return;
    const auto [name, isNew] =
        parameterNames_.try_emplace(index_.code.copyText(span).bytes,
                                    index_.code.makeUnusedName(1 + static_cast<unsigned>(parameterNames_.size())));
    const bool needsAddressSpace = parameterType->isPointerType() && !canBeKernelParameter(parameterType);
    if (isNew)
      parameters_.push_back(
          needsAddressSpace ? "global " + formatDeclaration(index_, parameterType->getPointeeType(), "*" + name->second)
                            : formatDeclaration(index_, parameterType, name->second));
    replacements_.emplace_back(span, name->second);
  }

  const AstIndex& index_;
  Span span_;
  bool isExtractable_ = true;
  std::map<std::string, std::string> parameterNames_; ///< Maps the text of an expression to its parameter name.
  std::vector<std::string> parameters_;
  std::vector<std::pair<Span, Text>> replacements_;
};

} // namespace

void extractKernel(const AstIndex& index, EditCollector& edits) {
  // A higher `maxTestCaseTokenCount` produces too many candidates. A lower limit excludes test cases that only this
  // pass can reduce.
  constexpr uint32_t maxTestCaseTokenCount = 1000;
  if (!index.ast.getLangOpts().CPlusPlus || index.code.size() > maxTestCaseTokenCount) return;
  const std::function<void(const Stmt*, bool)> visitNode = [&](const Stmt* node, bool isExtractionRoot) {
    if (isExtractionRoot && skipImplicitNodes(node) == node && !isa<DeclStmt, ReturnStmt>(node))
      edits.add(KernelExtractor(index, node).buildEdit());
    // Statements, full expressions and the arguments of calls and constructors can be extracted independently.
    const bool areChildrenRoots = !isa<Expr>(node) || (isExtractionRoot && skipImplicitNodes(node) != node) ||
                                  isa<CallExpr, CXXConstructExpr, LambdaExpr>(node);
    for (const Stmt* child : node->children())
      if (child != nullptr) visitNode(child, areChildrenRoots);
  };
  for (const FunctionDecl* function : findConcreteFunctions(index)) visitNode(function->getBody(), true);
}

} // namespace clreduce::pass
