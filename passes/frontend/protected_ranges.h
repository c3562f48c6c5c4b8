// Tracks the source ranges that the user has excluded from reduction.
#pragma once

#include "passes/frontend/token_stream.h"

#include <set>

namespace clreduce {

class AstIndex;

enum class ProtectionMarker : uint8_t { None, Keep, End };
/// Returns Keep if `comment` is `// clreduce: keep`, End if it is `// clreduce: end`, and None otherwise.
ProtectionMarker parseProtectionMarker(std::string_view comment);

/// The byte ranges that no edit may change: regions between markers, and the declarations that `--keep` names.
class ProtectedRanges {
public:
  /// Protects the marked regions of `code`.
  explicit ProtectedRanges(const TokenStream& code);

  /// Protects each declaration in `index` whose name is in `names`.
  void addDeclarations(const AstIndex& index, const std::vector<std::string>& names);
  /// Returns true if `edit` changes a protected range.
  bool overlapsEdit(const Edit& edit) const;
  /// Returns true if addDeclarations() found a declaration of `name`.
  bool hasDeclaration(const std::string& name) const { return declaredNames_.contains(name); }

private:
  std::vector<std::pair<uint32_t, uint32_t>> ranges_;
  std::set<std::string> declaredNames_;
};

} // namespace clreduce
