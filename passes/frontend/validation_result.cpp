#include "passes/frontend/validation_result.h"

#include <algorithm>
#include <array>
#include <functional>

namespace clreduce {
namespace {

/// Returns the numbers of symbols in `validation` that are undefined, only defined inline, defined twice under C99
/// rules, defined twice under GNU C89 rules, and declared with conflicting types. Callers compare counts instead of
/// names, since passes rename symbols.
std::array<unsigned, 5> countLinkErrors(const ValidationResult& validation) {
  std::array<unsigned, 5> counts{};
  for (const auto& [name, symbol] : validation.symbols) {
    if (symbol.isUsed && !symbol.hasExternalDefinition) ++counts[symbol.hasInlineDefinition ? 1 : 0];
    if (symbol.strongDefinitionCount > 1) ++counts[2];
    if (symbol.gnuStrongDefinitionCount > 1) ++counts[3];
    if (symbol.types.size() > 1) ++counts[4];
  }
  return counts;
}

} // namespace

void ValidationResult::merge(const ValidationResult& other) {
  isParsed = other.isParsed;
  hasKernel = hasKernel || other.hasKernel;
  for (const auto& [kind, count] : other.errorCounts) errorCounts[kind] += count;
  warnings.insert(other.warnings.begin(), other.warnings.end());
  globalNames.insert(other.globalNames.begin(), other.globalNames.end());
  undefinedNames.insert(other.undefinedNames.begin(), other.undefinedNames.end());
  definedNames.insert(other.definedNames.begin(), other.definedNames.end());
  for (const auto& [name, otherSymbol] : other.symbols) {
    Symbol& symbol = symbols[name];
    symbol.isUsed = symbol.isUsed || otherSymbol.isUsed;
    symbol.hasExternalDefinition = symbol.hasExternalDefinition || otherSymbol.hasExternalDefinition;
    symbol.hasInlineDefinition = symbol.hasInlineDefinition || otherSymbol.hasInlineDefinition;
    symbol.strongDefinitionCount += otherSymbol.strongDefinitionCount;
    symbol.gnuStrongDefinitionCount += otherSymbol.gnuStrongDefinitionCount;
    symbol.types.insert(otherSymbol.types.begin(), otherSymbol.types.end());
  }
  if (firstError.empty()) firstError = other.firstError;
  if (missingInclude.empty()) missingInclude = other.missingInclude;
}

bool ValidationResult::isValidCandidate(const ValidationResult& input, const ValidationResult& parent) const {
  if (parent.hasKernel && !hasKernel) return false;
  if (!isParsed) return !parent.isParsed;
  if (parent.isParsed && !std::ranges::equal(countLinkErrors(*this), countLinkErrors(parent), std::less_equal{}))
    return false;
  const auto isErrorInParent = [&](const auto& error) {
    const auto parentError = parent.errorCounts.find(error.first);
    return parentError != parent.errorCounts.end() && parentError->second >= error.second;
  };
  return std::ranges::all_of(errorCounts, isErrorInParent) && std::ranges::includes(input.warnings, warnings);
}

} // namespace clreduce
