// Generates the preprocessor conditions that enable a patch only in the build configurations for which it is valid.
#pragma once

#include "common/string_utils.h"
#include "passes/frontend/dependency.h"

namespace clreduce {

/// The lines at the top of a patched source that restrict the patch to the builds in which it is valid.
class BuildGuard {
public:
  /// The method for comparing a macro's value with an identifier. Token pasting keeps other builds compiling, but
  /// yields a wrong result if the identifier is itself a macro, as the built-in functions are on PoCL.
  enum class Style : uint8_t { TokenPasting, StaticAssertion };

  BuildGuard() = default;
  /// Creates a guard that defines `macro` if `conditions` are true. `style` selects how identifier values are compared.
  BuildGuard(const BuildConditions& conditions, std::string macro, Style style);

  /// Returns the macro that enables the changed lines, or an empty string if the changes apply to all builds.
  const std::string& getMacro() const { return macro_; }
  /// Returns the source text of the guard. Omits the static assertions unless `includesAssertions` is true.
  std::string getText(bool includesAssertions = true) const;
  /// Returns true if a different `Style` would produce a different text.
  bool dependsOnStyle() const { return pastesIdentifier_; }
  /// Returns true if a different macro value fails a static assertion.
  bool assertsValues() const { return !valueAssertions_.empty(); }
  /// Returns a description of the builds to which the patch applies, or an empty string if it is unconditional.
  std::string describeScope() const;

private:
  void addValueTest(const MacroCondition& condition, Style style);

  std::string macro_;
  std::vector<std::string> tests_, pastedTests_, pastedMacros_, valueAssertions_, constantAssertions_;
  std::vector<std::string> guardedNames_, assertedNames_;
  bool pastesIdentifier_ = false;
};

} // namespace clreduce
