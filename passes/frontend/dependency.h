// Rewrites are selected on the preprocessed source of one build, and applied to files that other builds also read. The
// types in this file describe what a rewrite assumes, and in which builds the assumption is true.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clreduce {

/// One assumption of a rewrite about the tokens [first, end) of the preprocessed test case.
struct Dependency {
  enum class Kind : uint8_t {
    Tokens,      ///< The tokens are unchanged.
    ControlFlow, ///< The tokens have the same jumps and side effects; their constants may differ.
    Type,        ///< The expression has the same type.
    Expression,  ///< The expression has the same type and the same side effects.
    Definition,  ///< The tokens and all declarations that they name are unchanged, with bounds, members and bodies.
    Uses,        ///< No other code in the range references `name`. An empty range means the whole program.
    MacroValue,  ///< The predefined macro `name` has the same value.
    // SourcePatch adds the remaining kinds.
    MacroDefinition, ///< The macro `name` has the same definition at token `first`.
    Anchor,          ///< The rewrite changes the tokens, or inserts text next to them.
  };

  Kind kind = Kind::Tokens;
  uint32_t first = 0, end = 0;
  std::string name{};

  template <class Archive> void serialize(Archive& archive) { archive(kind, first, end, name); }
};

/// A requirement on a macro that the build options or the compiler define, or could define.
struct MacroCondition {
  enum class Test : uint8_t {
    Definedness,  ///< The macro is defined if and only if `body` is set.
    NumericValue, ///< `#if` evaluates the macro to the value of `body`.
    Spelling,     ///< The macro expands to the tokens of `body`.
    Constant,     ///< The macro is a constant expression, with any value.
    Feature,      ///< `name` is a query such as `__has_include(<a.h>)`, which is true if and only if `body` is set
    Untestable,   ///< No directive can test whether another build is equivalent.
  };

  std::string name;
  Test test = Test::Definedness;
  /// The replacement list of the macro; std::nullopt if this build does not define the macro.
  std::optional<std::string> body{};
  /// The parameter list of the macro, including its parentheses; empty for an object-like macro.
  std::string parameters{};

  auto operator<=>(const MacroCondition&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(name, test, body, parameters); }
};

/// The builds in which all dependencies of a set of rewrites are satisfied.
struct BuildConditions {
  bool isKnown = false;           ///< False if the analysis failed.
  bool dependsOnIncluder = false; ///< True if a header change is valid only when this source includes the header.
  std::vector<MacroCondition> macros{};

  template <class Archive> void serialize(Archive& archive) { archive(isKnown, dependsOnIncluder, macros); }
};

} // namespace clreduce
