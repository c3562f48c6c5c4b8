// Replaces a scalar or vector element type with `int` or `float` in all type names and built-in function names.
//   Before: double2 a = convert_double2(b);
//   After:  int2 a = convert_int2(b);
#include "passes/frontend/type_utils.h"

namespace clreduce::pass {

void simplifyElementType(const TokenStream& code, EditCollector& edits) {
  std::map<std::string, std::vector<std::pair<Span, TypeSpelling>>> occurrencesByElementType;
  for (const auto& [span, typeName] : findTypeSpellings(code))
    if (!typeName.element.empty()) occurrencesByElementType[typeName.element].emplace_back(span, typeName);
  for (const auto& [elementType, occurrences] : occurrencesByElementType) {
    for (const std::string simplerType : {"int", "float"}) {
      if (elementType == "int" || (simplerType == "float" && elementType != "double")) continue;
      EditBuilder builder(code, EditKind::Rewrite);
      for (auto [span, typeName] : occurrences) {
        typeName.element = simplerType;
        builder.replace(span, typeName.toString());
      }
      edits.add(builder);
    }
  }
}

} // namespace clreduce::pass
