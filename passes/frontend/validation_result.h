// The diagnostics and symbols of a test case, and the check that rejects a candidate with new diagnostics.
#pragma once

#include <map>
#include <set>
#include <string>

namespace clreduce {

/// The result of validating a test case with Clang or with the SPIR-V validator.
struct ValidationResult {
  /// The linkage of one function or variable, merged over all translation units of the test case.
  struct Symbol {
    bool isUsed = false;
    bool hasExternalDefinition = false;
    bool hasInlineDefinition = false;   ///< True if the symbol has a C99 inline definition, which emits no symbol.
    unsigned strongDefinitionCount = 0; ///< The number of definitions that are neither weak nor C++ inline.
    /// The number of strong definitions under GNU C89 rules, which swap `inline` and `extern inline` and which some
    /// compilers follow.
    unsigned gnuStrongDefinitionCount = 0;
    std::set<std::string> types; ///< The types of the symbol's declarations.

    template <class Archive> void serialize(Archive& archive) {
      archive(isUsed, hasExternalDefinition, hasInlineDefinition, strongDefinitionCount, gnuStrongDefinitionCount,
              types);
    }
  };

  bool isParsed = false; ///< False if Clang crashed or timed out.
  bool hasKernel = false;
  bool canBeCombined = false;               ///< True if the test case can share one source with other test cases.
  std::map<unsigned, unsigned> errorCounts; ///< Maps a diagnostic ID to its number of occurrences.
  std::set<unsigned> warnings;              ///< The IDs of warnings for which a vendor could reject the test case.
  std::string firstError;
  std::string missingInclude;
  std::set<std::string> globalNames; ///< The declared global names. Computed only for small test cases.

  /// The functions and variables that a translation unit uses without defining them, and the ones that a translation
  /// unit defines. `definedNames` is filled only if the test case is linked.
  std::set<std::string> undefinedNames, definedNames;
  /// Maps a name to its symbol. Contains only unresolved symbols if the test case is not linked.
  std::map<std::string, Symbol> symbols;

  bool isErrorFree() const { return isParsed && errorCounts.empty(); }
  /// Merges `other`, the result for another translation unit of the same test case, into this result.
  void merge(const ValidationResult& other);

  /// Returns true if this candidate has no compile or link error that `parent` lacks, has no warning that the original
  /// `input` lacks, and defines a kernel if `parent` does.
  bool isValidCandidate(const ValidationResult& input, const ValidationResult& parent) const;

  template <class Archive> void serialize(Archive& archive) {
    archive(isParsed, hasKernel, errorCounts, warnings, firstError, missingInclude, globalNames, undefinedNames,
            definedNames, symbols);
  }
};

} // namespace clreduce
