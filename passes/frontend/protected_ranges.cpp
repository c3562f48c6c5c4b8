#include "passes/frontend/protected_ranges.h"

#include "passes/frontend/ast_index.h"

namespace clreduce {

ProtectionMarker parseProtectionMarker(std::string_view comment) {
  if (!comment.contains("clreduce")) return ProtectionMarker::None;
  const std::vector<std::string> words = splitString(comment, "/*: \t\r");
  if (words == std::vector<std::string>{"clreduce", "keep"}) return ProtectionMarker::Keep;
  return words == std::vector<std::string>{"clreduce", "end"} ? ProtectionMarker::End : ProtectionMarker::None;
}

ProtectedRanges::ProtectedRanges(const TokenStream& code) {
  const std::string_view text = code.getTestCase().getText();
  if (text.contains("clreduce")) {
    bool isInRegion = false;
    for (const auto& [begin, end] : code.findComments()) {
      const ProtectionMarker marker = parseProtectionMarker(text.substr(begin, end - begin));
      if (marker == ProtectionMarker::Keep && !isInRegion) ranges_.emplace_back(begin, text.size());
      if (marker == ProtectionMarker::End && isInRegion) ranges_.back().second = end;
      if (marker != ProtectionMarker::None) isInRegion = marker == ProtectionMarker::Keep;
    }
  }
}

void ProtectedRanges::addDeclarations(const AstIndex& index, const std::vector<std::string>& names) {
  for (const auto* declaration : index.getNodes<clang::NamedDecl>()) {
    if (!llvm::is_contained(names, declaration->getNameAsString())) continue;
    const Span span = index.getFullSpan(declaration);
    ranges_.emplace_back(index.code.getToken(span.first).begin, index.code.getToken(span.getLastIndex()).end);
    declaredNames_.insert(declaration->getNameAsString());
  }
}

bool ProtectedRanges::overlapsEdit(const Edit& edit) const {
  for (const auto& [begin, end] : ranges_)
    for (const Replacement& replacement : edit.replacements)
      if (replacement.begin < end && begin < replacement.end) return true;
  return false;
}

} // namespace clreduce
