// Taint analysis of the preprocessor: records which external macros (defined by the build options or the compiler)
// determine each part of its output.
#pragma once

#include "passes/frontend/dependency.h"
#include "passes/frontend/translation_unit.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

namespace clreduce {

/// The inputs that determine a macro definition, a conditional or a macro expansion.
struct Taint {
  llvm::BitVector conditions; ///< The set of indices into ConfigurationTracker::conditions on which the value depends.
  uint32_t earliestDefinition = UINT32_MAX; ///< The sequence number of the oldest macro definition that was read.

  /// Merges `other` into this taint and returns `*this`.
  Taint& operator|=(const Taint& other);
};

/// Observes the preprocessing of one source. All offsets are bytes of its preprocessed text.
class ConfigurationTracker {
public:
  /// A group from `#if` to `#endif`.
  struct Conditional {
    uint32_t begin = 0, end = 0; ///< The output range of the branch that was taken.
    Taint taint{};
    bool skipsCode = false;           ///< True if a skipped branch contains code other than directives.
    llvm::StringSet<> skippedNames{}; ///< The identifiers in the skipped branches and in the macros that they use.
    clang::SourceLocation location{};
  };
  /// The output of an outermost macro invocation. An empty expansion belongs to the token after it.
  struct Expansion {
    uint32_t begin = 0, end = 0;
    Taint taint{};
    bool pastesTokens = false;
    /// The identifiers in the macro arguments, which another definition of the macro could use.
    llvm::StringSet<> argumentNames{};
  };
  /// The output range of an included header.
  struct Inclusion {
    uint32_t begin = 0, end = UINT32_MAX;
    uint32_t firstDefinition = 0; ///< The sequence number of the first macro definition inside the header.
  };

  /// Registers callbacks with the preprocessor of `translationUnit`. The caller appends the preprocessed tokens to
  /// `output`.
  void registerCallbacks(TranslationUnit& translationUnit, const std::string& output);
  /// Records `token`. Must be called before `token` is appended to the output.
  void addToken(const clang::Token& token);

  /// Returns the taint of the definition that the macro `name` has at `offset`.
  Taint getDefinitionTaint(llvm::StringRef name, uint32_t offset) const;
  /// Returns the requirement that the external macro `name` passes `test` in the same way as in this build.
  MacroCondition makeCondition(llvm::StringRef name, MacroCondition::Test test) const;

  std::vector<MacroCondition> conditions;
  std::vector<Conditional> conditionals; ///< The conditional groups, in the order of their `#if` directives.
  std::vector<Expansion> expansions;     ///< The macro expansions, which are disjoint and sorted by offset.
  std::vector<Inclusion> inclusions;     ///< The included headers, in the order of their `#include` directives.
  /// The inputs that determine whether other headers or pragmas apply, which may change any part of the output.
  Taint unknownHeaderTaint;

private:
  class Callbacks;
  struct MacroState {
    uint32_t offset = 0;
    Taint taint{};
    bool isExternal = true; ///< True until a source file defines or undefines the macro.
  };

  uint32_t getOffset() const { return static_cast<uint32_t>(output_->size()); }
  /// Returns the inputs that determine the outcome of `test` on the macro `name` at the current offset.
  Taint getTaint(llvm::StringRef name, MacroCondition::Test test);

  /// Registers `condition` and returns a taint that contains only that condition.
  Taint addCondition(const MacroCondition& condition);

  TranslationUnit* translationUnit_ = nullptr;
  const std::string* output_ = nullptr;
  llvm::StringMap<std::vector<MacroState>> macroHistories_;
  llvm::StringMap<MacroCondition> externalMacros_;
  std::map<std::pair<std::string, MacroCondition::Test>, unsigned> conditionIndices_;
  /// The combined expansion of the macros that were expanded since the last token.
  std::optional<Expansion> pendingExpansion_;
  clang::SourceLocation lastInvocation_;
};

} // namespace clreduce
