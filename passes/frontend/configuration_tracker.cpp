#include "passes/frontend/configuration_tracker.h"

#include "passes/frontend/token_stream.h"

#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

namespace clreduce {
namespace {

using MacroTest = MacroCondition::Test;

/// Returns the macro of the `#ifndef` and `#define` that enclose all of `header`, or an empty string.
std::string findIncludeGuard(const TokenStream& header) {
  const std::vector<Span> directives = header.findDirectives();
  if (directives.size() < 3 || header.isCode(directives[0].first - 1) || directives.back().end != header.size())
    return "";
  const std::string_view name = header[directives[0].getLastIndex()];
  const Span definition = directives[1];
  const bool opensGuard =
      header[directives[0].first + 1] == "ifndef" && header[definition.first + 1] == "define" &&
      header[definition.first + 2] == name &&
      (definition.size() == 3 || (definition.size() == 4 && header[definition.getLastIndex()] == "1")) &&
      definition.end != directives.back().first;
  if (!opensGuard) return "";
  for (int depth = 0; const Span directive : llvm::drop_end(directives)) {
    const std::string_view keyword = header[directive.first + 1];
    if (keyword.starts_with("if")) ++depth;
    if (keyword == "endif") --depth;
    if (depth == 0 || (depth == 1 && keyword.starts_with("el"))) return "";
  }
  return std::string(name);
}

/// Returns true if a sibling of the `-I` directory `directory` contains a different file at the relative path `name`,
/// such as `double/config.h` for `single/config.h`. Another build may then include that file.
bool hasAlternativeHeader(const fs::path& directory, const fs::path& name) {
  if (directory == fs::current_path()) return false; // The siblings of the working directory are unrelated projects.
  std::error_code ignoredError;
  return std::ranges::any_of(fs::directory_iterator(directory.parent_path(), ignoredError),
                             [&](const fs::path& sibling) {
                               return fs::is_regular_file(sibling / name, ignoredError) &&
                                      readFileOrEmpty(sibling / name) != readFileOrEmpty(directory / name);
                             });
}

MacroCondition describeMacro(llvm::StringRef name, const clang::MacroInfo& macro,
                             const clang::Preprocessor& preprocessor) {
  MacroCondition description{.name = name.str(), .body = ""};
  for (const clang::Token& token : macro.tokens())
    *description.body +=
        (token.hasLeadingSpace() && !description.body->empty() ? " " : "") + preprocessor.getSpelling(token);
  std::vector<std::string> parameters;
  for (const clang::IdentifierInfo* parameter : macro.params()) parameters.push_back(parameter->getName().str());
  if (macro.isFunctionLike()) description.parameters = "(" + joinStrings(parameters, ", ") + ")";
  return description;
}

} // namespace

Taint& Taint::operator|=(const Taint& other) {
  conditions |= other.conditions;
  earliestDefinition = std::min(earliestDefinition, other.earliestDefinition);
  return *this;
}

class ConfigurationTracker::Callbacks : public clang::PPCallbacks {
public:
  explicit Callbacks(ConfigurationTracker& tracker)
      : tracker_(tracker), preprocessor_(tracker.translationUnit_->getCompiler().getPreprocessor()),
        sources_(preprocessor_.getSourceManager()) {}

  void MacroDefined(const clang::Token& name, const clang::MacroDirective* directive) override {
    const llvm::StringRef spelling = name.getIdentifierInfo()->getName();
    if (isBuiltIn(name.getLocation()))
      tracker_.externalMacros_[spelling] = describeMacro(spelling, *directive->getMacroInfo(), preprocessor_);
    else
      recordRedefinition(spelling, isIncludeGuard(name) ? getDefinednessTaint(name) : Taint{});
  }

  void MacroUndefined(const clang::Token& name, const clang::MacroDefinition& /*definition*/,
                      const clang::MacroDirective* /*directive*/) override {
    if (isBuiltIn(name.getLocation()))
      tracker_.externalMacros_.erase(name.getIdentifierInfo()->getName());
    else
      recordRedefinition(name.getIdentifierInfo()->getName());
  }

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& definition, clang::SourceRange range,
                    const clang::MacroArgs* arguments) override {
    if (isBuiltIn(name.getLocation())) return;
    const llvm::StringRef spelling = name.getIdentifierInfo()->getName();
    if (definition.getMacroInfo()->isBuiltinMacro()) {
      if (spelling.starts_with("__has_") && preprocessor_.isParsingIfOrElifDirective())
        conditionTaint_ |= getFeatureTaint(name);
      return;
    }
    if (preprocessor_.isParsingIfOrElifDirective()) {
      conditionTaint_ |= tracker_.getTaint(spelling, MacroTest::NumericValue);
      return;
    }
    Expansion& expansion =
        tracker_.pendingExpansion_ ? *tracker_.pendingExpansion_ : tracker_.pendingExpansion_.emplace(Expansion{});
    expansion.taint |= tracker_.getTaint(spelling, MacroTest::Spelling);
    expansion.pastesTokens = expansion.pastesTokens ||
                             llvm::any_of(definition.getMacroInfo()->tokens(),
                                          [](const clang::Token& token) { return token.is(clang::tok::hashhash); });
    if (arguments == nullptr || !range.getBegin().isFileID() || !range.getEnd().isFileID()) return;
    // A conditional among the arguments has no output of its own.
    for (const Conditional& conditional : llvm::reverse(tracker_.conditionals)) {
      const bool isInSameFile =
          conditional.location.isValid() && sources_.isWrittenInSameFile(conditional.location, range.getBegin());
      if (!isInSameFile || conditional.location < range.getBegin()) break;
      expansion.taint |= conditional.taint;
    }
    if (expansion.taint.conditions.any()) collectNames(lexRange(range), expansion.argumentNames);
  }

  void If(clang::SourceLocation location, clang::SourceRange condition, ConditionValueKind /*value*/) override {
    openConditional(location, {});
    addCondition(location, condition);
  }
  void Elif(clang::SourceLocation location, clang::SourceRange condition, ConditionValueKind value,
            clang::SourceLocation /*ifLocation*/) override {
    currentConditional_ = openConditionals_.back();
    if (value != CVK_NotEvaluated) addCondition(location, condition);
  }
  void Ifdef(clang::SourceLocation location, const clang::Token& name,
             const clang::MacroDefinition& /*definition*/) override {
    openConditional(location, getDefinednessTaint(name));
  }
  void Ifndef(clang::SourceLocation location, const clang::Token& name,
              const clang::MacroDefinition& /*definition*/) override {
    openConditional(location, isIncludeGuard(name) ? Taint{} : getDefinednessTaint(name));
  }
  using PPCallbacks::Elifdef;
  using PPCallbacks::Elifndef;
  void Elifdef(clang::SourceLocation /*location*/, const clang::Token& name,
               const clang::MacroDefinition& /*definition*/) override {
    tracker_.conditionals[currentConditional_ = openConditionals_.back()].taint |= getDefinednessTaint(name);
  }
  void Elifndef(clang::SourceLocation location, const clang::Token& name,
                const clang::MacroDefinition& definition) override {
    Elifdef(location, name, definition);
  }
  void Defined(const clang::Token& name, const clang::MacroDefinition& /*definition*/,
               clang::SourceRange /*range*/) override {
    conditionTaint_ |= getDefinednessTaint(name);
  }
  void Else(clang::SourceLocation /*location*/, clang::SourceLocation /*ifLocation*/) override {
    currentConditional_ = openConditionals_.back();
  }
  void Endif(clang::SourceLocation /*location*/, clang::SourceLocation /*ifLocation*/) override {
    tracker_.conditionals[currentConditional_ = openConditionals_.pop_back_val()].end = tracker_.getOffset();
  }

  /// Clang calls SourceRangeSkipped() after the callback for the directive that ends the skipped range.
  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation /*endif*/) override {
    if (isBuiltIn(range.getBegin())) return;
    Conditional& conditional = tracker_.conditionals[currentConditional_];
    const TokenStream skipped = lexRange(range);
    for (uint32_t token = 0; token < skipped.size(); ++token)
      conditional.skipsCode =
          conditional.skipsCode ||
          (skipped.isCode(token) &&
           (!skipped.getToken(token).inDirective || (skipped[token] == "pragma" && skipped[token + 1] != "OPENCL")));
    collectNames(skipped, conditional.skippedNames);
    for (const Span directive : skipped.findDirectives()) {
      const uint32_t keyword = directive.first + 1;
      if (skipped.hasSpelling(keyword, {"define", "undef"})) {
        std::vector<MacroState>& history = tracker_.macroHistories_[skipped[keyword + 1]];
        MacroState state = history.empty() ? MacroState{} : history.back();
        state.offset = tracker_.getOffset();
        state.taint |= conditional.taint;
        history.push_back(std::move(state));
      }
      if (skipped[keyword] == "include" ||
          (skipped[keyword] == "pragma" && skipped.hasSpelling(keyword + 1, {"pack", "push_macro", "pop_macro"})))
        tracker_.unknownHeaderTaint |= conditional.taint;
    }
  }

  void PragmaDirective(clang::SourceLocation location, clang::PragmaIntroducerKind /*introducer*/) override {
    static const llvm::Regex statefulPragma(
        R"(^[^"]*[ \t"](pack|push_macro|pop_macro)[ \t]*\([\\" \t]*([[:alnum:]_]*))");
    llvm::SmallVector<llvm::StringRef> parts;
    if (isBuiltIn(location) || !statefulPragma.match(getRestOfLine(location), &parts)) return;
    tracker_.unknownHeaderTaint |= getOpenConditionalsTaint();
    if (location.isMacroID() && tracker_.pendingExpansion_)
      tracker_.unknownHeaderTaint |= tracker_.pendingExpansion_->taint;
    if (parts[1] != "pop_macro") return;
    // `pop_macro` may restore any earlier definition, including the external one.
    std::vector<MacroState>& history = tracker_.macroHistories_[parts[2]];
    MacroState restored{.offset = tracker_.getOffset()};
    for (const MacroState& state : history) restored.taint |= state.taint;
    history.push_back(std::move(restored));
  }

  void InclusionDirective(clang::SourceLocation hash, const clang::Token& /*keyword*/, llvm::StringRef /*spelling*/,
                          bool isAngled, clang::CharSourceRange name, clang::OptionalFileEntryRef file,
                          llvm::StringRef searchPath, llvm::StringRef relativePath, const clang::Module* /*module*/,
                          bool /*isImported*/, clang::SrcMgr::CharacteristicKind /*kind*/) override {
    if (isBuiltIn(hash)) return;
    isHeaderAmbiguous_ = file && searchPath != llvm::sys::path::parent_path(sources_.getFilename(hash)) &&
                         hasAlternativeHeader(searchPath.str(), relativePath.str());
    // Drivers differ in whether they search the working directory for an angled name.
    for (const clang::DirectoryLookup& directory : preprocessor_.getHeaderSearchInfo().search_dir_range()) {
      const std::string alternativeText =
          isAngled && file ? readFileOrEmpty(fs::path(directory.getName().str()) / relativePath.str()) : "";
      isHeaderAmbiguous_ =
          isHeaderAmbiguous_ || (!alternativeText.empty() && alternativeText != readFileOrEmpty(file->getName().str()));
    }
    if (name.getBegin().isMacroID() && tracker_.pendingExpansion_)
      tracker_.unknownHeaderTaint |= std::exchange(tracker_.pendingExpansion_, std::nullopt)->taint;
  }

  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason, clang::SrcMgr::CharacteristicKind /*kind*/,
                        clang::FileID previous, clang::SourceLocation /*location*/) override {
    const auto isHeader = [&](clang::FileID candidate) {
      return candidate.isValid() && candidate != sources_.getMainFileID() &&
             !isBuiltIn(sources_.getLocForStartOfFile(candidate));
    };
    if (reason == LexedFileChangeReason::EnterFile && isHeader(file)) {
      openInclusions_.push_back(tracker_.inclusions.size());
      tracker_.inclusions.push_back({.begin = tracker_.getOffset(), .firstDefinition = definitionCount_ + 1});
      // Model the choice of include directory as a conditional around the header.
      openConditional({}, isHeaderAmbiguous_ ? tracker_.addCondition({"", MacroTest::Untestable}) : Taint{});
      includeGuards_[file] = findIncludeGuard(TokenStream(TestCase(truncateAtNul(sources_.getBufferData(file)), {})));
    }
    if (reason == LexedFileChangeReason::ExitFile && isHeader(previous)) {
      tracker_.inclusions[openInclusions_.pop_back_val()].end = tracker_.getOffset();
      Endif({}, {});
    }
  }

private:
  bool isBuiltIn(clang::SourceLocation location) const { return tracker_.translationUnit_->isBuiltIn(location); }

  bool isIncludeGuard(const clang::Token& name) const {
    return includeGuards_.lookup(sources_.getFileID(name.getLocation())) == name.getIdentifierInfo()->getName();
  }

  Taint getDefinednessTaint(const clang::Token& name) {
    return isBuiltIn(name.getLocation())
               ? Taint{}
               : tracker_.getTaint(name.getIdentifierInfo()->getName(), MacroTest::Definedness);
  }

  TokenStream lexRange(clang::SourceRange range) const {
    return TokenStream(TestCase(truncateAtNul(clang::Lexer::getSourceText(clang::CharSourceRange::getCharRange(range),
                                                                          sources_, preprocessor_.getLangOpts())),
                                {}));
  }

  void recordRedefinition(llvm::StringRef name, const Taint& taint = {}) {
    MacroState state{
        .offset = tracker_.getOffset(), .taint = {.earliestDefinition = ++definitionCount_}, .isExternal = false};
    state.taint |= taint;
    state.taint |= getOpenConditionalsTaint();
    tracker_.macroHistories_[name].push_back(std::move(state));
  }

  Taint getOpenConditionalsTaint() const {
    Taint taint;
    for (const size_t conditionalIndex : openConditionals_) taint |= tracker_.conditionals[conditionalIndex].taint;
    return taint;
  }

  /// Returns the text from `location` to the end of its line.
  llvm::StringRef getRestOfLine(clang::SourceLocation location) const {
    const auto [file, offset] = sources_.getDecomposedSpellingLoc(location);
    return sources_.getBufferData(file).substr(offset).split('\n').first;
  }

  /// Returns the taint of the feature query `name`, such as `__has_builtin`. A query that a macro expands to is
  /// untestable, since its argument is unknown.
  Taint getFeatureTaint(const clang::Token& name) {
    const llvm::StringRef line = getRestOfLine(name.getLocation());
    const size_t end = line.find(')');
    const bool isLiteral = name.getLocation().isFileID() && end != llvm::StringRef::npos;
    return tracker_.addCondition(
        {isLiteral ? line.take_front(end + 1).str() : "", isLiteral ? MacroTest::Feature : MacroTest::Untestable});
  }

  void openConditional(clang::SourceLocation location, Taint taint) {
    openConditionals_.push_back(currentConditional_ = tracker_.conditionals.size());
    tracker_.conditionals.push_back(
        {.begin = tracker_.getOffset(), .end = UINT32_MAX, .taint = std::move(taint), .location = location});
  }

  /// Adds the taint of the expression `condition`, which follows `keyword`, to the current conditional. The expression
  /// is lexed again, since Clang has no callback for undefined identifiers, which evaluate to 0.
  void addCondition(clang::SourceLocation keyword, clang::SourceRange condition) {
    Taint taint = std::exchange(conditionTaint_, {});
    if (isBuiltIn(keyword)) return;
    // `condition` may begin inside a macro expansion, so the text is taken from the keyword on.
    const clang::SourceLocation lastToken = sources_.getExpansionRange(condition.getEnd()).getEnd();
    const TokenStream line = lexRange({keyword, preprocessor_.getLocForEndOfToken(lastToken)});
    llvm::StringSet<> names;
    collectNames(line, names);
    for (const llvm::StringRef name : names.keys())
      if (!llvm::is_contained({"if", "elif", "defined"}, name) && !preprocessor_.isMacroDefined(name))
        taint |= tracker_.getTaint(name, MacroTest::Definedness);
    tracker_.conditionals[currentConditional_].taint |= taint;
  }

  /// Adds the identifiers of `code` to `names`, including the identifiers in the macros that `code` uses.
  void collectNames(const TokenStream& code, llvm::StringSet<>& names) const {
    for (uint32_t token = 0; token < code.size(); ++token)
      if (code.hasKind(token, TokenKind::Word)) collectName(preprocessor_.getIdentifierInfo(code[token]), names);
  }

  void collectName(const clang::IdentifierInfo* name, llvm::StringSet<>& names) const {
    const clang::MacroInfo* macro = preprocessor_.getMacroInfo(name);
    if (!names.insert(name->getName()).second || macro == nullptr) return;
    for (const clang::Token& token : macro->tokens())
      if (token.getIdentifierInfo() != nullptr && !llvm::is_contained(macro->params(), token.getIdentifierInfo()))
        collectName(token.getIdentifierInfo(), names);
  }

  ConfigurationTracker& tracker_;
  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  llvm::SmallVector<size_t> openConditionals_, openInclusions_;
  size_t currentConditional_ = 0; ///< The conditional of the last conditional directive.
  Taint conditionTaint_;          ///< The taint of the `#if` or `#elif` that is being evaluated.
  uint32_t definitionCount_ = 0;
  bool isHeaderAmbiguous_ = false; ///< True if another build may resolve the last `#include` differently.
  llvm::DenseMap<clang::FileID, std::string> includeGuards_;
};

void ConfigurationTracker::registerCallbacks(TranslationUnit& translationUnit, const std::string& output) {
  translationUnit_ = &translationUnit;
  output_ = &output;
  translationUnit.getCompiler().getPreprocessor().addPPCallbacks(std::make_unique<Callbacks>(*this));
}

void ConfigurationTracker::addToken(const clang::Token& token) {
  const clang::SourceLocation invocation =
      translationUnit_->getCompiler().getSourceManager().getExpansionLoc(token.getLocation());
  const bool continuesExpansion = std::exchange(lastInvocation_, invocation) == invocation && !expansions.empty();
  // Another branch may define this identifier as a macro.
  const clang::IdentifierInfo* identifier = token.getIdentifierInfo();
  const bool mayBeMacro = identifier != nullptr && macroHistories_.contains(identifier->getName());
  if (!continuesExpansion && !pendingExpansion_ && !mayBeMacro) return;
  Expansion& expansion =
      continuesExpansion ? expansions.back() : expansions.emplace_back(Expansion{.begin = getOffset()});
  expansion.end = getOffset() + 2; // The range includes the separator and the first character of the token.
  if (mayBeMacro) expansion.taint |= getDefinitionTaint(identifier->getName(), getOffset());
  if (const auto pending = std::exchange(pendingExpansion_, std::nullopt)) {
    expansion.taint |= pending->taint;
    expansion.pastesTokens = expansion.pastesTokens || pending->pastesTokens;
    for (const llvm::StringRef name : pending->argumentNames.keys()) expansion.argumentNames.insert(name);
  }
}

Taint ConfigurationTracker::getDefinitionTaint(llvm::StringRef name, uint32_t offset) const {
  const auto history = macroHistories_.find(name);
  if (history == macroHistories_.end()) return {};
  const auto nextState = std::ranges::upper_bound(history->second, offset, {}, &MacroState::offset);
  return nextState == history->second.begin() ? Taint{} : std::prev(nextState)->taint;
}

MacroCondition ConfigurationTracker::makeCondition(llvm::StringRef name, MacroTest test) const {
  MacroCondition condition = externalMacros_.lookup(name);
  condition.name = name;
  // The dialect defines a predefined macro as itself if its value is internal to the driver.
  condition.test = condition.body && condition.body != condition.name ? test : MacroTest::Definedness;
  return condition;
}

Taint ConfigurationTracker::getTaint(llvm::StringRef name, MacroTest test) {
  Taint taint = getDefinitionTaint(name, getOffset());
  const auto history = macroHistories_.find(name);
  const bool isExternal = history == macroHistories_.end() || history->second.back().isExternal;
  const bool isVersionConstant = name.starts_with("CL_VERSION_") && test != MacroTest::Definedness;
  if (!isExternal || isVersionConstant) return taint;
  return taint |= addCondition(makeCondition(name, test));
}

Taint ConfigurationTracker::addCondition(const MacroCondition& condition) {
  const auto [entry, isNew] = conditionIndices_.try_emplace({condition.name, condition.test}, conditions.size());
  if (isNew) conditions.push_back(condition);
  Taint taint{llvm::BitVector(conditions.size()), 0};
  taint.conditions.set(entry->second);
  return taint;
}

} // namespace clreduce
