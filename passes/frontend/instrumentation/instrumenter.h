#pragma once
// Source-to-source instrumentation: the rewriter, its helper functions, and the checks and variants that use it.

#include "passes/frontend/ast_index.h"
#include "passes/frontend/instrumentation/instrumented_sources.h"
#include "passes/frontend/type_utils.h"

#include <map>

namespace clreduce {

/// Inserts code into one translation unit without reordering the existing tokens.
class Instrumenter {
public:
  /// Creates an instrumenter for the translation unit that `source` indexes. Each generated identifier starts with
  /// `prefix`.
  Instrumenter(const AstIndex& source, std::string prefix) : index(source), prefix_(std::move(prefix)) {}

  /// Returns the expressions that are evaluated at run time, outermost first.
  std::vector<const clang::Expr*> getRuntimeExpressions() const;

  /// Inserts `opening` before `span` and `closing` after it. For equal spans, the earlier call is the outer one.
  void wrapSpan(Span span, std::string opening, std::string closing);
  /// Replaces the first token of `token` with `text`.
  void replaceToken(Span token, std::string text) { replacements_[token.first] = std::move(text); }
  /// Returns true if the first token of `token` already has a replacement.
  bool isReplaced(Span token) const { return replacements_.contains(token.first); }
  /// Appends `text` to the prelude that precedes the source, unless the prelude already contains it.
  void addToPrelude(const std::string& text);
  /// Defines a function with the return type `result`, the parameter types `parameters` and the statements `body`. Its
  /// parameters are named `a`, `b`, `c` and so on. Returns its name, preceded by a space.
  std::string defineFunction(clang::QualType result, const std::vector<clang::QualType>& parameters,
                             const std::string& body);
  /// Redirects `call`, a call of a built-in, to a wrapper function. The statements `before` and `after` run around the
  /// built-in and can use the arguments. `after` can also use the result `r`.
  void wrapBuiltInCall(const clang::CallExpr* call, const std::string& before, const std::string& after = "");
  /// Returns an expression without side effects for `target`, the left operand of the compound assignment `update`,
  /// such as `a[i++] += b`. Rewrites `update` to use a temporary pointer if necessary. Returns std::nullopt if that is
  /// impossible.
  std::optional<std::string> captureAssignmentTarget(const clang::Expr* update, const clang::Expr* target);
  /// Returns a new unique identifier.
  std::string generateName() { return prefix_ + std::to_string(nameCount_++); }

  /// Returns a printf statement that reports the UB `description` at `location`. `reportPrefix` is one of the prefixes
  /// in `InstrumentedSources`.
  std::string buildReportStatement(clang::SourceLocation location, std::string_view description,
                                   std::string_view reportPrefix = InstrumentedSources::undefinedBehaviorPrefix) const;
  /// Inserts a report of the UB `description`, with `reportPrefix`, that runs before each evaluation of `expression`.
  void reportOnEvaluation(const clang::Expr* expression, std::string_view description,
                          std::string_view reportPrefix = InstrumentedSources::undefinedBehaviorPrefix);

  bool isEmpty() const { return wraps_.empty() && replacements_.empty() && prelude_.empty(); }
  /// Adds the prelude and all insertions and replacements for `unit` to `builder`.
  void emitEdits(EditBuilder& builder, const TestCase::Part& unit) const;

  const AstIndex& index;
  std::string staticUbDiagnostic; ///< The description of UB that is detected at compile time; empty if there is none.

private:
  struct Wrap {
    Span span;
    std::string opening, closing;
  };

  std::string prefix_, prelude_;
  unsigned nameCount_ = 0;
  std::vector<Wrap> wraps_;
  std::map<uint32_t, std::string> replacements_; ///< Maps a token index to the text that replaces the token.
};

/// Returns the element type of `type` if it is a vector, and `type` otherwise.
clang::QualType getComponentType(clang::QualType type);
/// Returns OpenCL C code that runs `body` for each component of `type`. In `body`, `$a`, `$b` and so on expand to the
/// current component of the parameters, whose types are `types`, and `$r` to that of the result.
std::string emitComponentLoop(clang::QualType type, const std::vector<clang::QualType>& types, std::string body);
/// Returns the type of each argument of `call`, or the declared parameter type if there is one.
std::vector<clang::QualType> getCallArgumentTypes(const clang::CallExpr* call);
/// Returns the name of the built-in that `node` calls, or an empty string if `node` is not such a call.
std::string getCalledBuiltInName(const AstIndex& index, const clang::Stmt* node);
/// Returns true if `call` passes a scalar to a built-in that returns a vector, such as `min(v, 1)`. Oclgrind 21.10
/// reads past the end of some of these scalars, so `wrapBuiltInCall` converts them to vectors.
bool hasScalarArgumentForVector(const AstIndex& index, const clang::CallExpr* call);
/// Returns true if `name` is not empty and fully matches the regular expression `pattern`.
bool matchesNamePattern(const std::string& name, const std::string& pattern);
/// Returns the CLK_ flags of the sampler that the image read `read` uses, or std::nullopt if it takes no sampler.
std::optional<uint32_t> getSamplerFlags(const AstIndex& index, const clang::CallExpr* read);

/// Adds checks to `instrumenter` for division, signed overflow, conversions to integers and missing return values.
void insertArithmeticChecks(Instrumenter& instrumenter);
/// Adds checks to `instrumenter` for arguments outside the domain of a built-in.
void insertBuiltInChecks(Instrumenter& instrumenter);
/// Adds checks to `instrumenter` for accesses to vector components that do not exist.
void insertVectorComponentChecks(Instrumenter& instrumenter);
/// Adds checks to `instrumenter` for type punning that violates the aliasing rules.
void insertTypePunningChecks(Instrumenter& instrumenter);
/// Adds checks to `instrumenter` for `restrict` violations and for comparisons of unrelated pointers.
void insertPointerChecks(Instrumenter& instrumenter);

/// Makes each printf call in the unit of `instrumenter` print a `PrintfHeader` first.
void delimitPrintfCalls(Instrumenter& instrumenter);

/// Permutes the work-item IDs if the unit of `instrumenter` uses atomic operations.
void varyWorkItemOrder(Instrumenter& instrumenter);
/// Perturbs the results of the atomic operations in the unit of `instrumenter` that depend on interleaving.
void varyInterleaving(Instrumenter& instrumenter);
/// Changes the addresses that casts between pointers and integers expose in the unit of `instrumenter`.
void varyAddresses(Instrumenter& instrumenter);
/// Perturbs the floating-point results in the unit of `instrumenter` within their allowed error.
void varyRounding(Instrumenter& instrumenter);
/// The run counts for varyWorkItemOrder(), varyInterleaving(), varyAddresses() and varyRounding().
inline constexpr unsigned workItemOrderRunCount = 4, interleavingRunCount = 1, addressRunCount = 2,
                          roundingRunCount = 7;

} // namespace clreduce
