#include "passes/frontend/preprocessed_source.h"

#include "common/build_options.h"
#include "common/digest.h"
#include "passes/frontend/configuration_tracker.h"
#include "passes/frontend/protected_ranges.h"
#include "passes/frontend/translation_unit.h"

#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

namespace clreduce {
namespace {

/// Adds to `names` the identifiers of `code` that a compiler may predefine: those in `#if` conditions, and those that
/// start with two underscores and a capital letter.
void collectTestedMacros(const TokenStream& code, std::set<std::string>& names) {
  bool isInCondition = false;
  for (uint32_t token = 0; token < code.size(); ++token) {
    if (code.getToken(token).startsLine)
      isInCondition = code[token] == "#" && code.hasSpelling(token + 1, {"if", "ifdef", "ifndef", "elif"});
    const std::string_view spelling = code[token];
    const bool isVendorMacro = spelling.size() > 2 && spelling.starts_with("__") && std::isupper(spelling[2]) != 0;
    const bool isConditionOperand = isInCondition && code[token - 1] != "#";
    if (!code.hasKind(token, TokenKind::Word) || !(isVendorMacro || isConditionOperand)) continue;
    const bool isPreprocessorBuiltIn =
        code.hasSpelling(token, {"defined", "__LINE__", "__FILE__", "__COUNTER__", "__VA_ARGS__", "__VA_OPT__"}) ||
        spelling.starts_with("__has_") || spelling.starts_with("__is_");
    if (!isPreprocessorBuiltIn) names.emplace(spelling);
  }
}

/// Records includes, header lookups and skipped ranges in a PreprocessedSource.
class PreprocessorRecorder : public clang::PPCallbacks {
public:
  PreprocessorRecorder(PreprocessedSource& result, TranslationUnit& translationUnit)
      : result_(result), translationUnit_(translationUnit) {}

  void InclusionDirective(clang::SourceLocation hash, const clang::Token& /*keyword*/, llvm::StringRef spelling,
                          bool isAngled, clang::CharSourceRange /*name*/, clang::OptionalFileEntryRef file,
                          llvm::StringRef /*searchPath*/, llvm::StringRef /*relative*/, const clang::Module* /*module*/,
                          bool /*imported*/, clang::SrcMgr::CharacteristicKind /*kind*/) override {
    addLookup(hash, spelling, isAngled, file);
    if (!file || translationUnit_.isBuiltIn(hash)) return;
    clang::SourceManager& sources = translationUnit_.getCompiler().getSourceManager();
    result_.units.back().lookups.back().directiveOffset = sources.getFileOffset(hash);
    const auto textOffset = translationUnit_.getTextOffset(hash);
    const auto getCanonicalPath = [](clang::FileEntryRef entry) {
      std::error_code ignoredError;
      return fs::canonical(entry.getName().str(), ignoredError).string();
    };
    const auto buffer = sources.getMemoryBufferForFileOrNone(*file);
    result_.includes.push_back(
        {.includer = textOffset ? "" : getCanonicalPath(*sources.getFileEntryRefForID(sources.getFileID(hash))),
         .offset = textOffset.value_or(sources.getFileOffset(hash)),
         .spelling = spelling.str(),
         .path = getCanonicalPath(*file),
         .unresolvedPath = file->getName().str(),
         .text = buffer ? buffer->getBuffer().str() : "",
         .isEntered = true});
    collectTestedMacros(TokenStream(TestCase(truncateAtNul(result_.includes.back().text), {})), result_.testedMacros);
  }

  void HasInclude(clang::SourceLocation location, llvm::StringRef spelling, bool isAngled,
                  clang::OptionalFileEntryRef file, clang::SrcMgr::CharacteristicKind /*kind*/) override {
    addLookup(location, spelling, isAngled, file);
  }

  void FileSkipped(const clang::FileEntryRef& /*file*/, const clang::Token& /*name*/,
                   clang::SrcMgr::CharacteristicKind /*kind*/) override {
    if (!result_.includes.empty()) result_.includes.back().isEntered = false;
  }

  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason, clang::SrcMgr::CharacteristicKind /*kind*/,
                        clang::FileID /*previous*/, clang::SourceLocation /*location*/) override {
    std::vector<HeaderLookup>& lookups = result_.units.back().lookups;
    if (reason != LexedFileChangeReason::EnterFile || lookups.empty()) return;
    lookups.back().isEntered = true;
    lookupIndices_[file] = static_cast<int>(lookups.size()) - 1;
  }

  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation endif) override {
    const auto begin = translationUnit_.getTextOffset(range.getBegin());
    const auto end = translationUnit_.getTextOffset(endif);
    if (begin && end) result_.skippedRanges.emplace_back(*begin, *end);
  }

  /// Records OpenCL's built-in macros. Their values differ between vendors, so FileChanged() disables their expansion
  /// unless the source tests them.
  void MacroDefined(const clang::Token& name, const clang::MacroDirective* directive) override {
    const clang::SourceManager& sources = translationUnit_.getCompiler().getSourceManager();
    if (sources.getFilename(name.getLocation()).ends_with("/opencl-c-base.h"))
      openClMacros_.emplace(name.getIdentifierInfo()->getName(),
                            const_cast<clang::MacroInfo*>(directive->getMacroInfo()));
  }

  void FileChanged(clang::SourceLocation location, FileChangeReason /*reason*/,
                   clang::SrcMgr::CharacteristicKind /*kind*/, clang::FileID /*previous*/) override {
    if (translationUnit_.isBuiltIn(location)) return;
    for (const auto& [name, macro] : openClMacros_)
      if (macro->isEnabled() != result_.testedMacros.contains(name))
        macro->isEnabled() ? macro->DisableMacro() : macro->EnableMacro();
  }

private:
  void addLookup(clang::SourceLocation location, llvm::StringRef spelling, bool isAngled,
                 clang::OptionalFileEntryRef file) {
    if (translationUnit_.isBuiltIn(location)) return;
    clang::SourceManager& sources = translationUnit_.getCompiler().getSourceManager();
    std::vector<HeaderLookup>& lookups = result_.units.back().lookups;
    HeaderLookup& lookup = lookups.emplace_back(HeaderLookup{.name = spelling.str(), .isAngled = isAngled});
    const auto includer = lookupIndices_.find(sources.getFileID(sources.getExpansionLoc(location)));
    if (includer != lookupIndices_.end()) lookup.includerIndex = includer->second;
    if (const auto buffer = file ? sources.getMemoryBufferForFileOrNone(*file) : std::nullopt) {
      lookup.digest = computeDigest(buffer->getBuffer());
      lookup.path = fs::path(file->getName().str()).lexically_normal();
    }
  }

  std::map<clang::FileID, int> lookupIndices_;
  PreprocessedSource& result_;
  TranslationUnit& translationUnit_;
  std::map<std::string, clang::MacroInfo*> openClMacros_;
};

/// Copies each pragma that the preprocessor does not handle to the output.
class PragmaCopier : public clang::PragmaHandler {
public:
  PragmaCopier(std::string& output, const TranslationUnit& translationUnit, std::string pragmaNamespace)
      : output_(output), translationUnit_(translationUnit), pragmaNamespace_(std::move(pragmaNamespace)) {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer,
                    clang::Token& token) override {
    if (translationUnit_.isBuiltIn(introducer.Loc)) return;
    // Extension names are also macros, and must not be expanded.
    const bool namesExtension = preprocessor.getSpelling(token) == "OPENCL";
    output_ += "\n#pragma " + pragmaNamespace_;
    for (; token.isNot(clang::tok::eod);
         namesExtension ? preprocessor.LexUnexpandedToken(token) : preprocessor.Lex(token))
      output_ += " " + preprocessor.getSpelling(token);
    output_ += '\n';
  }

private:
  std::string& output_;
  const TranslationUnit& translationUnit_;
  std::string pragmaNamespace_;
};

/// Copies the `clreduce:` marker comments to the output.
class MarkerCopier : public clang::CommentHandler {
public:
  explicit MarkerCopier(std::string& output) : output_(output) {}

  bool HandleComment(clang::Preprocessor& preprocessor, clang::SourceRange range) override {
    const llvm::StringRef comment = clang::Lexer::getSourceText(
        clang::CharSourceRange::getCharRange(range), preprocessor.getSourceManager(), preprocessor.getLangOpts());
    if (parseProtectionMarker(comment) != ProtectionMarker::None) output_ += "\n" + comment.rtrim().str() + "\n";
    return false;
  }

private:
  std::string& output_;
};

MacroInvocation describeInvocation(clang::CharSourceRange call, TranslationUnit& translationUnit) {
  clang::Preprocessor& preprocessor = translationUnit.getCompiler().getPreprocessor();
  const clang::SourceManager& sources = preprocessor.getSourceManager();
  const clang::SourceLocation name = sources.getSpellingLoc(call.getBegin());
  MacroInvocation invocation{
      getFileRange(translationUnit.getCompiler(), {name, sources.getSpellingLoc(call.getEnd())})};
  llvm::SmallString<64> buffer;
  if (const clang::MacroInfo* macro =
          preprocessor.getMacroInfo(preprocessor.getIdentifierInfo(preprocessor.getSpelling(name, buffer))))
    invocation.definition =
        getFileRange(translationUnit.getCompiler(), {macro->getDefinitionLoc(), macro->getDefinitionEndLoc()});
  return invocation;
}

/// Returns the provenance of the token at `location` in `translationUnit`.
Origin computeTokenOrigin(clang::SourceLocation location, TranslationUnit& translationUnit) {
  const clang::SourceManager& sources = translationUnit.getCompiler().getSourceManager();
  // Use the physical line: a `#line` directive may name a file that does not exist or has different contents.
  const auto getPhysicalLine = [&](clang::SourceLocation fileLocation) {
    const auto file = getFileRange(translationUnit.getCompiler(), fileLocation).file;
    return file ? SourceLine{*file, sources.getSpellingLineNumber(fileLocation)}
                : std::make_from_tuple<SourceLine>(getPresumedLine(sources, fileLocation));
  };
  Origin origin{.useLine = {}, .offset = translationUnit.getTextOffset(sources.getSpellingLoc(location))};
  origin.spellingRange = getFileRange(translationUnit.getCompiler(), sources.getSpellingLoc(location));
  origin.expansionRange = getFileRange(translationUnit.getCompiler(), sources.getExpansionRange(location).getAsRange());
  if (location.isMacroID())
    origin.outerInvocation = describeInvocation(sources.getExpansionRange(location), translationUnit);
  clang::CharSourceRange innerCall;
  while (location.isMacroID()) {
    if (sources.isMacroArgExpansion(location)) {
      location = sources.getImmediateSpellingLoc(location);
      continue;
    }
    const clang::SourceLocation body = sources.getSpellingLoc(location);
    if (!sources.isWrittenInScratchSpace(body) && !sources.isInSystemHeader(body))
      origin.macros.emplace_back(
          clang::Lexer::getImmediateMacroName(location, sources, translationUnit.getCompiler().getLangOpts()),
          getPhysicalLine(body));
    innerCall = sources.getImmediateExpansionRange(location);
    location = innerCall.getBegin();
  }
  if (innerCall.isValid()) origin.innerInvocation = describeInvocation(innerCall, translationUnit);
  origin.useLine = getPhysicalLine(location);
  return origin;
}

/// Preprocesses the translation unit `name` and appends it to `result.units`. `tracker` may be null.
void preprocessTranslationUnit(const std::string& name, const Dialect& dialect, bool recordsOrigins,
                               ConfigurationTracker* tracker, PreprocessedSource& result) {
  // Preprocessing fails if the output exceeds `maxOutputBytes`. A higher limit lets exponential macro expansions
  // exhaust memory.
  constexpr size_t maxOutputBytes = size_t{64} << 20;
  PreprocessedSource::Unit& unit = result.units.emplace_back();
  std::string& output = unit.flatText;
  MarkerCopier markerCopier(output);
  TranslationUnit translationUnit(result.code.getTestCase(), dialect, {name, {}},
                                  std::make_unique<clang::PreprocessOnlyAction>());
  clang::Preprocessor& preprocessor = translationUnit.getCompiler().getPreprocessor();
  const clang::SourceManager& sources = preprocessor.getSourceManager();
  preprocessor.addPPCallbacks(std::make_unique<PreprocessorRecorder>(result, translationUnit));
  for (const char* pragmaNamespace : {"", "clang", "GCC"})
    preprocessor.AddPragmaHandler(pragmaNamespace, new PragmaCopier(output, translationUnit, pragmaNamespace));
  if (tracker != nullptr) tracker->registerCallbacks(translationUnit, output);
  preprocessor.addCommentHandler(&markerCopier);
  preprocessor.EnterMainSourceFile();
  llvm::SmallString<64> buffer;
  for (clang::Token token; preprocessor.Lex(token), token.isNot(clang::tok::eof) && output.size() < maxOutputBytes;) {
    if (translationUnit.isBuiltIn(sources.getExpansionLoc(token.getLocation()))) continue;
    if (tracker != nullptr) tracker->addToken(token);
    output += token.isAtStartOfLine() ? '\n' : ' ';
    if (recordsOrigins)
      unit.origins.emplace_hint(unit.origins.end(), output.size(),
                                computeTokenOrigin(token.getLocation(), translationUnit));
    output += preprocessor.getSpelling(token, buffer);
  }
  output += '\n';
  result.succeeded =
      result.succeeded && translationUnit.getValidationResult().errorCounts.empty() && output.size() < maxOutputBytes;
}

/// Returns the text of `unit` with a `#line` directive at each change of the original line.
std::string insertLineDirectives(const PreprocessedSource::Unit& unit) {
  std::string text;
  uint32_t cursor = 0;
  const SourceLine* previousLine = nullptr;
  for (const auto& [offset, origin] : unit.origins) {
    if (previousLine != nullptr && *previousLine == origin.useLine) continue;
    previousLine = &origin.useLine;
    std::string file = fs::path(previousLine->file).filename();
    std::erase_if(file, [](unsigned char character) {
      return std::isalnum(character) == 0 && character != '.' && character != '_' && character != '-';
    });
    text += unit.flatText.substr(cursor, offset - cursor) +
            fmt::format("\n#line {} \"{}\"\n", previousLine->line, file.empty() ? mainSourcePlaceholder : file);
    cursor = offset;
  }
  return text + unit.flatText.substr(cursor);
}

} // namespace

bool needsPreprocessor(const TokenStream& code) {
  const std::string& text = code.getTestCase().getText();
  return llvm::any_of(code.getTestCase().getOptions(), isPreprocessorOption) ||
         llvm::any_of(code.findDirectives(), [&](Span line) { return code[line.first + 1] != "pragma"; }) ||
         !code.findComments().empty() ||
         llvm::any_of(std::array{"\\\n", "\\\r", "\xEF\xBB\xBF", "__FILE__", "__LINE__", "_Pragma"},
                      [&](const char* sequence) { return text.contains(sequence); });
}

PreprocessedSource::PreprocessedSource(const TokenStream& source, const Dialect& dialect, bool recordsOrigins,
                                       ConfigurationTracker* trackers)
    : code(source), succeeded(true) {
  collectTestedMacros(code, testedMacros);
  for (const TestCase::Part& unit : code.getTestCase().getUnits())
    preprocessTranslationUnit(unit.name, dialect, recordsOrigins,
                              trackers != nullptr ? trackers + units.size() : nullptr, *this);
}

EditBuilder PreprocessedSource::createFlattenEdit(bool emitsLineDirectives) const {
  EditBuilder builder(code, EditKind::Cleanup);
  for (uint32_t option = 0; code.hasKind(option, TokenKind::Option); ++option)
    if (isPreprocessorOption(code[option])) builder.remove(Span::fromToken(option));
  auto unit = units.begin();
  for (const TestCase::Part& part : code.getTestCase().getParts()) {
    if (part.isUnit())
      builder.replaceBytes(part.begin, part.end,
                           emitsLineDirectives ? insertLineDirectives(*unit++) : (unit++)->flatText);
    else
      builder.replaceBytes(code.getToken(part.tokens.first - 1).begin, part.end, "");
  }
  return builder;
}

} // namespace clreduce
