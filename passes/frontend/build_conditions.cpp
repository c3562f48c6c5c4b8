// A backward slice from the dependencies of a rewrite, through the declarations that they name, to the conditionals and
// macro expansions that produced those tokens. Names are resolved by spelling, which can only make the slice larger.
#include "passes/frontend/build_conditions.h"

#include "passes/frontend/ast_index.h"
#include "passes/frontend/configuration_tracker.h"
#include "passes/frontend/preprocessed_source.h"

#include <llvm/Support/Regex.h>

namespace clreduce {
namespace {

using DependencyKind = Dependency::Kind;

/// One translation unit: its preprocessed tokens, its declarations by name, and its preprocessor taint.
struct TrackedUnit {
  TrackedUnit(const TokenStream& flatCode, const Dialect& dialect, TestCase::Part unitPart,
              const ConfigurationTracker& unitTracker)
      : part(std::move(unitPart)), tracker(unitTracker),
        translationUnit(flatCode.getTestCase(), dialect, {part.name, {}}), index(flatCode, translationUnit) {
    for (const auto* declaration : index.getNodes<clang::NamedDecl>())
      if (declaration->getIdentifier() != nullptr) declarations[declaration->getName()].push_back(declaration);
  }

  /// Returns the tokens that start between the tracker's offsets `begin` and `end`.
  Span getTokens(uint32_t begin, uint32_t end) const {
    return index.code.getTestCase().findTokensInRange(part.begin + begin,
                                                      part.begin + std::min(end, part.end - part.begin));
  }
  uint32_t getOffset(uint32_t token) const {
    return token < part.tokens.end ? index.code.getToken(token).begin - part.begin : UINT32_MAX;
  }

  TestCase::Part part;
  const ConfigurationTracker& tracker;
  TranslationUnit translationUnit;
  AstIndex index;
  llvm::StringMap<std::vector<const clang::NamedDecl*>> declarations;
};

bool isNumericConstant(const MacroCondition& macro) {
  static const llvm::Regex numberPattern("^[-+( ]*\\.?[0-9][0-9A-Za-z.]*([-+][0-9]+[fFhH]?)?[ )]*$");
  return macro.body && macro.parameters.empty() && numberPattern.match(*macro.body);
}

/// Collects the conditions of one rewrite.
class DependencySlice {
public:
  DependencySlice(const TrackedUnit& unit, std::set<MacroCondition>& conditions)
      : unit_(unit), code_(unit.index.code), tracker_(unit.tracker), conditions_(conditions) {}

  /// Adds the conditions for `dependencies`. Returns true if they also depend on the source that includes a header.
  bool add(const std::vector<Dependency>& dependencies) {
    for (const Dependency& dependency : dependencies)
      if (dependency.kind == DependencyKind::Anchor)
        anchors_ = {std::min(anchors_.first, dependency.first), std::max(anchors_.end, dependency.end)};
    for (const Dependency& dependency : dependencies) add(dependency);
    return llvm::any_of(tracker_.inclusions, [&](const ConfigurationTracker::Inclusion& inclusion) {
      const Span header = unit_.getTokens(inclusion.begin, inclusion.end);
      const bool isChanged = llvm::any_of(dependencies, [&](const Dependency& dependency) {
        return dependency.kind == DependencyKind::Anchor && header.contains({dependency.first, dependency.end});
      });
      return isChanged && (!header.contains(extent_) || earliestDefinition_ < inclusion.firstDefinition);
    });
  }

private:
  enum class Precision : uint8_t { AnyConstant, Exact };
  enum class Depth : uint8_t { TypeOnly, WholeDefinition };

  void add(const Dependency& dependency) {
    const Span span{dependency.first, dependency.end};
    if (dependency.kind != DependencyKind::Anchor && dependency.kind != DependencyKind::MacroDefinition)
      addTaint(tracker_.unknownHeaderTaint);
    switch (dependency.kind) {
    case DependencyKind::Tokens: return addTokens(span, Precision::Exact);
    case DependencyKind::ControlFlow: return addTokens(span, Precision::AnyConstant);
    case DependencyKind::Type: return addExpression(span, false);
    case DependencyKind::Expression: return addExpression(span, true);
    case DependencyKind::Definition: return addDefinition(span);
    case DependencyKind::Uses:
      // A file that includes this source may have further uses.
      if (!span) conditions_.insert({"__INCLUDE_LEVEL__", MacroCondition::Test::Feature});
      return addUses(dependency.name, span ? span : unit_.part.tokens);
    case DependencyKind::MacroValue:
      conditions_.insert(tracker_.makeCondition(dependency.name, MacroCondition::Test::NumericValue));
      return;
    case DependencyKind::MacroDefinition:
      return addTaint(tracker_.getDefinitionTaint(dependency.name, unit_.getOffset(span.first)));
    case DependencyKind::Anchor: addConditionals(span); return addNeighbors(span, Precision::AnyConstant);
    }
  }

  void addTaint(const Taint& taint, Precision precision = Precision::Exact) {
    earliestDefinition_ = std::min(earliestDefinition_, taint.earliestDefinition);
    for (const unsigned index : taint.conditions.set_bits()) {
      MacroCondition condition = tracker_.conditions[index];
      const bool canGeneralize =
          precision == Precision::AnyConstant && condition.test == MacroCondition::Test::Spelling;
      if (canGeneralize && isNumericConstant(condition)) condition.test = MacroCondition::Test::Constant;
      conditions_.insert(std::move(condition));
    }
  }

  /// Adds the taint of each conditional that satisfies `isRelevant`. Skips a conditional that encloses the whole
  /// rewrite, since its other branches do not contain the rewrite.
  template <class Predicate> void addConditionalsIf(Predicate isRelevant) {
    for (const ConfigurationTracker::Conditional& conditional : tracker_.conditionals)
      if (const Span output = unit_.getTokens(conditional.begin, conditional.end);
          !output.contains(anchors_) && isRelevant(conditional, output))
        addTaint(conditional.taint);
  }

  void addConditionals(Span span) {
    extent_ = {std::min(extent_.first, span.first), std::max(extent_.end, span.end)};
    addConditionalsIf([&](const ConfigurationTracker::Conditional& conditional, Span output) {
      // Code that another branch emits directly before or after the span may become part of the span.
      return conditional.skipsCode ? output.first <= span.end && span.first <= output.end
                                   : output && output.first < span.end && span.first < output.end;
    });
  }

  std::span<const ConfigurationTracker::Expansion> findExpansions(Span span) const {
    using Expansion = ConfigurationTracker::Expansion;
    const auto first = std::ranges::upper_bound(tracker_.expansions, unit_.getOffset(span.first), {}, &Expansion::end);
    return {first, std::ranges::lower_bound(first, tracker_.expansions.end(), unit_.getOffset(span.getLastIndex()), {},
                                            &Expansion::begin)};
  }

  void addExpansions(Span span, Precision precision) {
    if (!span || !unit_.part.tokens.contains(span)) return;
    for (const ConfigurationTracker::Expansion& expansion : findExpansions(span))
      addTaint(expansion.taint, expansion.pastesTokens ? Precision::Exact : precision);
  }

  /// Adds the macro expansions adjacent to `span`, which may expand to an operator, a qualifier or a statement that
  /// includes `span`.
  void addNeighbors(Span span, Precision precision) {
    addExpansions(Span::fromToken(span.first - 1), precision);
    addExpansions(Span::fromToken(span.end), precision);
    if (span.size() == 1) addExpansions(span, precision);
  }

  void addTokens(Span span, Precision precision) {
    if (!span) return;
    addConditionals(span);
    addExpansions(span, precision);
  }

  /// Adds the tokens that determine the type of the expression `span`. Subscripts do not affect the type, so they are
  /// added only if `includesSideEffects` is true.
  void addExpression(Span span, bool includesSideEffects) {
    addNeighbors(span, Precision::Exact);
    uint32_t first = span.first;
    for (uint32_t token = span.first; token < span.end; ++token) {
      addDeclarations(token, Depth::TypeOnly);
      const Span subscript = code_[token] == "[" && token >= first ? code_.getBracketSpan(token) : Span{};
      if (!subscript) continue;
      addTokens({first, token + 1}, Precision::Exact);
      first = subscript.getLastIndex();
      if (includesSideEffects)
        addTokens(subscript, Precision::AnyConstant);
      else
        token = first;
    }
    addTokens({first, span.end}, Precision::Exact);
  }

  void addDefinition(Span span) {
    addTokens(span, Precision::Exact);
    for (; span; ++span.first) {
      addDeclarations(span.first, Depth::WholeDefinition);
      // A size depends on the target's address width.
      if (code_.hasSpelling(span.first, {"sizeof", "_Alignof", "alignof", "__alignof__", "__builtin_offsetof"}))
        conditions_.insert(tracker_.makeCondition("__SIZEOF_SIZE_T__", MacroCondition::Test::NumericValue));
    }
  }

  /// Adds the tokens of `declaration` without bounds, bodies and initializers.
  void addDeclaredType(const clang::NamedDecl* declaration) {
    const Span span = unit_.index.getFullSpan(declaration);
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
    const bool isDeduced = variable != nullptr && variable->getType()->getContainedAutoType() != nullptr;
    uint32_t first = span.first;
    for (uint32_t token = span.first; token < span.end; ++token) {
      addDeclarations(token, Depth::TypeOnly);
      // The enumerators determine the underlying type.
      if (code_[token] == "enum") addDefinition(code_.getBracketSpan(code_[token + 1] == "{" ? token + 1 : token + 2));
      if (code_.hasSpelling(token, {"typeof", "__typeof", "__typeof__", "decltype"}))
        addDefinition(code_.getBracketSpan(token + 1));
      const bool isGroup = code_.hasSpelling(token, {"[", "{"}) && code_.getBracketSpan(token);
      if (isDeduced || (!isGroup && code_[token] != "=")) continue;
      addTokens({first, token + 1}, Precision::Exact);
      first = isGroup ? code_.getBracketSpan(token).getLastIndex() : code_.findDelimiter(token, {",", ";"});
      token = first;
    }
    addTokens({first, span.end}, Precision::Exact);
  }

  /// Adds the declarations that the identifier `token` may refer to.
  void addDeclarations(uint32_t token, Depth depth) {
    const auto candidates = unit_.declarations.find(code_[token]);
    if (candidates == unit_.declarations.end()) return;
    const bool isMemberAccess = code_.hasSpelling(token - 1, {".", "->"});
    for (const clang::NamedDecl* declaration : candidates->second) {
      const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(declaration->getParentFunctionOrMethod());
      const bool isField = llvm::isa<clang::FieldDecl>(declaration);
      const bool isOutOfScope = function != nullptr && !isField &&
                                !unit_.index.getSpan(function->getSourceRange()).contains(Span::fromToken(token));
      const bool isOtherNamespace = !unit_.index.ast.getLangOpts().CPlusPlus && isField != isMemberAccess;
      if (isOutOfScope || isOtherNamespace || !visited_.emplace(declaration, depth).second) continue;
      const bool mayBeOverloaded =
          llvm::isa<clang::FunctionDecl>(declaration) &&
          (unit_.index.ast.getLangOpts().CPlusPlus || declaration->hasAttr<clang::OverloadableAttr>());
      // A skipped branch may declare an overload, or a variable that shadows the declaration of `token`.
      if (!isField) addSkippedUses(code_[token], mayBeOverloaded ? unit_.part.tokens : getEnclosingScopes(token));
      if (llvm::isa<clang::EnumConstantDecl>(declaration))
        addDefinition(unit_.index.getFullSpan(llvm::cast<clang::Decl>(declaration->getDeclContext())));
      else if (depth == Depth::TypeOnly)
        addDeclaredType(declaration);
      else
        addDefinition(unit_.index.getFullSpan(declaration));
    }
  }

  /// Returns the tokens from the outermost bracket around `token` up to `token`.
  Span getEnclosingScopes(uint32_t token) const {
    uint32_t first = token;
    while (code_.getBracketDepth(first) > 0) --first;
    return {first + 1, token};
  }

  void addSkippedUses(std::string_view name, Span scope) {
    addConditionalsIf([&](const ConfigurationTracker::Conditional& conditional, Span output) {
      return scope.contains(output) && conditional.skippedNames.contains(name);
    });
  }

  void addUses(const std::string& name, Span scope) {
    extent_ = {std::min(extent_.first, scope.first), std::max(extent_.end, scope.end)};
    addSkippedUses(name, scope);
    for (const ConfigurationTracker::Expansion& expansion : findExpansions(scope))
      if (expansion.argumentNames.contains(name)) addTaint(expansion.taint);
  }

  const TrackedUnit& unit_;
  const TokenStream& code_;
  const ConfigurationTracker& tracker_;
  std::set<MacroCondition>& conditions_;
  Span anchors_{UINT32_MAX, 0}; ///< The span from the first to the last token that the rewrite changes.
  Span extent_{UINT32_MAX, 0};  ///< The span from the first to the last token of the slice.
  uint32_t earliestDefinition_ = UINT32_MAX;
  std::set<std::pair<const clang::NamedDecl*, Depth>> visited_;
};

} // namespace

BuildConditions findBuildConditions(const TokenStream& source, const Dialect& dialect,
                                    const std::vector<std::vector<Dependency>>& rewrites) {
  std::vector<ConfigurationTracker> trackers(source.getTestCase().getUnits().size());
  const PreprocessedSource preprocessed(source, dialect, false, trackers.data());
  const TokenStream flatCode(source.getTestCase().applyPatch(Patch(*preprocessed.createFlattenEdit().build())));
  BuildConditions result{.isKnown = preprocessed.succeeded};
  std::set<MacroCondition> conditions;
  for (auto tracker = trackers.begin(); const TestCase::Part& part : flatCode.getTestCase().getUnits()) {
    const TrackedUnit unit(flatCode, dialect, part, *tracker++);
    for (const std::vector<Dependency>& dependencies : rewrites) {
      const auto anchor = std::ranges::find(dependencies, DependencyKind::Anchor, &Dependency::kind);
      if (anchor == dependencies.end() || !part.tokens.contains(Span::fromToken(anchor->first))) continue;
      result.dependsOnIncluder = DependencySlice(unit, conditions).add(dependencies) || result.dependsOnIncluder;
    }
  }
  for (MacroCondition condition : conditions) {
    if (condition.test == MacroCondition::Test::Untestable) result.isKnown = false;
    if (condition.test == MacroCondition::Test::Feature) {
      const TokenStream query(TestCase("#if " + condition.name + "\n1\n#endif\n", source.getTestCase().getOptions()));
      if (PreprocessedSource(query, dialect).units.front().flatText.contains('1')) condition.body = "1";
    }
    result.macros.push_back(std::move(condition));
  }
  return result;
}

} // namespace clreduce
