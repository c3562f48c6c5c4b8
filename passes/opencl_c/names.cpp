// Renames all user-defined identifiers to short names, in order of first occurrence. Symbols are resolved with the AST
// if there is one, and by spelling otherwise.
//   Before: kernel void blur(int width)
//   After:  kernel void a(int b)
#include "passes/frontend/ast_index.h"
#include "passes/frontend/launch_settings.h"
#include "passes/frontend/translation_unit.h"

#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Lookup.h>
#include <llvm/Support/Regex.h>

namespace clreduce::pass {

using namespace clang;

namespace {

/// The indices of the tokens that refer to one symbol.
using SymbolOccurrences = std::vector<uint32_t>;

/// Returns the occurrences of each symbol that is declared in `index`.
std::vector<SymbolOccurrences> collectAstSymbols(const AstIndex& index) {
  llvm::MapVector<const Decl*, SymbolOccurrences> occurrencesByDeclaration;
  const auto addOccurrence = [&](const NamedDecl* declaration, Span span) {
    if (span && declaration->getIdentifier() != nullptr &&
        index.code[span.getLastIndex()] == std::string_view(declaration->getName()))
      occurrencesByDeclaration[declaration->getCanonicalDecl()].push_back(span.getLastIndex());
  };
  std::vector<const NamedDecl*> declarations = index.getNodes<NamedDecl>();
  for (const auto* label : index.getNodes<LabelStmt>()) declarations.push_back(label->getDecl());
  for (const NamedDecl* declaration : declarations) {
    addOccurrence(declaration, index.getNameSpan(declaration));
    for (const Stmt* use : index.getUses(declaration)) addOccurrence(declaration, index.getSpan(use));
    for (const AstIndex::TypeUse& use : index.getTypeUses(declaration)) addOccurrence(declaration, use.span);
  }
  for (const auto* designated : index.getNodes<DesignatedInitExpr>())
    for (const auto& designator : designated->designators())
      if (designator.isFieldDesignator() && designator.getFieldDecl() != nullptr)
        addOccurrence(designator.getFieldDecl(), index.getSpan(designator.getFieldLoc()));
  std::vector<SymbolOccurrences> symbols;
  for (auto& [declaration, tokens] : occurrencesByDeclaration) symbols.push_back(std::move(tokens));
  return symbols;
}

/// Returns the keys of `identifiers` that are not keywords, predefined macros or built-in declarations in `dialect`.
std::set<std::string_view> findUserIdentifiers(const TokenStream& code, const Dialect& dialect,
                                               const std::map<std::string_view, SymbolOccurrences>& identifiers) {
  std::vector<std::string> standardOptions = code.getTestCase().getOptions();
  std::erase_if(standardOptions, [](const std::string& option) { return !option.starts_with("-cl-std"); });
  TranslationUnit emptyUnit(TestCase("", standardOptions), dialect);
  Sema& sema = emptyUnit.getCompiler().getSema();
  sema.TUScope = nullptr; // The parser has already exited this scope.
  std::set<std::string_view> userIdentifiers;
  for (const auto& [identifier, tokens] : identifiers) {
    IdentifierInfo* name = sema.getPreprocessor().getIdentifierInfo(identifier);
    LookupResult lookupResult(sema, name, {}, Sema::LookupOrdinaryName);
    lookupResult.suppressDiagnostics();
    const bool isPredefined = name->hasMacroDefinition() || name->getTokenID() != tok::identifier ||
                              name->getBuiltinID() != 0 ||
                              sema.LookupQualifiedName(lookupResult, sema.getASTContext().getTranslationUnitDecl()) ||
                              sema.LookupBuiltin(lookupResult);
    if (!isPredefined) userIdentifiers.insert(identifier);
  }
  return userIdentifiers;
}

/// Adds the identifiers that the AST does not resolve to `symbols`, grouped by spelling. They occur in macros, in code
/// with errors, and in a test case without an AST.
void addSymbolsBySpelling(const TokenStream& code, const Dialect& dialect, std::vector<SymbolOccurrences>& symbols) {
  static const llvm::Regex swizzlePattern("^([xyzw]{1,4}|[rgba]{1,4}|hi|lo|odd|even|[sS][0-9a-fA-F]+)$");
  std::set<uint32_t> resolvedTokens;
  for (const SymbolOccurrences& occurrences : symbols) resolvedTokens.insert(occurrences.begin(), occurrences.end());
  std::map<std::string_view, SymbolOccurrences> identifiers;
  for (uint32_t tokenIndex = 0; tokenIndex < code.size(); ++tokenIndex) {
    const bool isSwizzle = code.hasSpelling(tokenIndex - 1, {".", "->"}) && swizzlePattern.match(code[tokenIndex]);
    if (code[tokenIndex] == "#" && code.hasSpelling(tokenIndex + 1, {"pragma", "include"}))
      tokenIndex = code.getLineSpan(tokenIndex).getLastIndex();
    else if (code[tokenIndex] == "__attribute__")
      tokenIndex = code.findDelimiter(tokenIndex + 2, {});
    else if (code.hasKind(tokenIndex, TokenKind::Word) && !resolvedTokens.contains(tokenIndex) && !isSwizzle &&
             !code[tokenIndex].starts_with("__") && code[tokenIndex] != "defined" &&
             !(code[tokenIndex - 1] == "#" && code.getToken(tokenIndex - 1).startsLine))
      identifiers[code[tokenIndex]].push_back(tokenIndex);
  }
  for (const std::string_view identifier : findUserIdentifiers(code, dialect, identifiers)) {
    SymbolOccurrences merged = identifiers[identifier];
    std::erase_if(symbols, [&](const SymbolOccurrences& symbol) {
      if (code[symbol.front()] == identifier) llvm::append_range(merged, symbol);
      return code[symbol.front()] == identifier;
    });
    symbols.push_back(merged);
  }
}

/// Updates the launch setting that refers to the identifier at `declarationIndex` to use `name`, if that identifier is
/// the launched kernel or one of its parameters.
void renameLaunchIdentifier(const TokenStream& code, uint32_t declarationIndex, const std::string& name,
                            EditBuilder& builder) {
  const auto launches = code.getTestCase().getSettings("launch");
  if (launches.empty()) return;
  uint32_t openBracket = declarationIndex;
  while (code.isCode(openBracket) && code.getBracketDepth(openBracket) > 0) --openBracket;
  const bool isKernel = openBracket == declarationIndex && code[declarationIndex + 1] == "(";
  if (!isKernel && (code[openBracket] != "(" || code[openBracket - 1] != splitSetting(launches.front()).first)) return;
  const char* key = isKernel ? "launch" : "argument";
  for (const TestCase::Setting& setting : code.getTestCase().getSettings(key))
    if (const auto [oldName, value] = splitSetting(setting); oldName == code[declarationIndex])
      builder.replace(Span::fromToken(setting.token), TestCase::encodeSetting(key, name + " " + std::string(value)));
}

} // namespace

void renameIdentifiers(const TokenStream& code, const AstIndex* index, const Dialect& dialect, EditCollector& edits) {
  std::vector<SymbolOccurrences> symbols =
      index != nullptr ? collectAstSymbols(*index) : std::vector<SymbolOccurrences>{};
  addSymbolsBySpelling(code, dialect, symbols);
  for (SymbolOccurrences& occurrences : symbols) llvm::sort(occurrences);
  llvm::sort(symbols);
  unsigned symbolIndex = 0;
  for (const SymbolOccurrences& occurrences : symbols) {
    const std::string name = makeShortName(symbolIndex++);
    EditBuilder builder(code, EditKind::Cleanup);
    for (const uint32_t token : occurrences) builder.replace(Span::fromToken(token), name);
    for (const uint32_t token : occurrences) renameLaunchIdentifier(code, token, name, builder);
    if (code[occurrences.front()] != name) edits.add(builder);
  }
}

} // namespace clreduce::pass
