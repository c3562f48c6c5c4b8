// The pass registry. A pass is a function that reads one representation of a test case and generates edits. The rows of
// the registry are in passes.def and spirv/passes.def.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

namespace clreduce {

class TokenStream;
class EditCollector;
class AstIndex;
struct Dialect;
struct PreprocessedSource;
namespace spirv {
class ModuleEditList;
class Module;
} // namespace spirv

/// The priority class of a pass. The search advances to a group when no edit of the earlier groups is likely to be
/// interesting.
enum class PassGroup : uint8_t {
  Preprocess,        ///< Preprocesses the entire test case in one edit.
  PartialPreprocess, ///< Preprocesses incrementally, for failures that require some directives or macros.
  CostReduction,     ///< Runs early, because it makes every later compilation or kernel launch cheaper.
  CoarseGrained,     ///< Removes declarations and statements.
  FineGrained,       ///< Removes parts of declarations and statements.
  Restructure,       ///< Replaces constructs with simpler ones.
  LinesAndBrackets,  ///< Removes lines and bracketed ranges, including in code that Clang cannot parse.
  Tokens,            ///< Removes short token sequences.
  Renaming,          ///< Renames identifiers after the reduction has finished.
  Replication,       ///< Not used by the search. Replicates statements to increase the compile time.
  Workaround,        ///< Not used by the search. Semantics-preserving rewrites, in order of preference.
};

/// Returns true if the edits of the passes in `passGroup` must decrease the size of the test case.
inline bool requiresSizeDecrease(PassGroup passGroup) {
  return passGroup >= PassGroup::CostReduction && passGroup < PassGroup::Renaming;
}

/// One row of the pass registry. The type of `run` determines which representation the pass reads.
struct Pass {
  using TokenFunction = void (*)(const TokenStream&, EditCollector&);
  using PreprocessorFunction = void (*)(const PreprocessedSource&, EditCollector&);
  using AstFunction = void (*)(const AstIndex&, EditCollector&);
  using OptionalAstFunction = void (*)(const TokenStream&, const AstIndex* optionalIndex, const Dialect&,
                                       EditCollector&);
  using SpirvFunction = void (*)(const spirv::Module&, spirv::ModuleEditList&);

  std::string_view name;
  PassGroup group;
  std::variant<TokenFunction, PreprocessorFunction, AstFunction, OptionalAstFunction, SpirvFunction> run;
  std::string_view summary; ///< A verb phrase that describes the pass. findings.md prints it after "you ".
  /// If true, edits that do not decrease the size are tested to escape a local minimum.
  bool mayIncreaseSize = false;

  bool isSpirvPass() const { return std::holds_alternative<SpirvFunction>(run); }
};

/// Returns all passes in registration order: the OpenCL C passes, then the SPIR-V passes.
std::span<const Pass> getAllPasses();
/// Returns the index of the pass `name` in getAllPasses(), or the number of passes if there is no such pass.
uint16_t findPassIndex(std::string_view name);

} // namespace clreduce
