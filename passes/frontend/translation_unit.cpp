#include "passes/frontend/translation_unit.h"

#include "common/build_options.h"
#include "common/error.h"
#include "common/shell_words.h"
#include "oracle/include_options.h"
#include "passes/frontend/preamble.h"
#include "passes/frontend/printf_calls.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <bit>

namespace clreduce {
namespace {

const std::string virtualSourceDirectory = "/clreduce/case/";
const std::string virtualBuiltInDirectory = "/clreduce/built-in/";

constexpr std::string_view openClBaseHeader =
#include "opencl_header.inc"
    ;

/// Returns the path of the TestCase::Part `partName` in the virtual file system.
std::string getVirtualPath(const std::string& partName) {
  return partName.starts_with('/') ? partName : virtualSourceDirectory + (partName.empty() ? "<source>" : partName);
}

/// Warning groups that make a candidate invalid: missing returns, uninitialized uses, printf format mismatches, and
/// some extensions that Clang accepts silently by default.
constexpr std::array disqualifyingWarningGroups{"return-type",
                                                "uninitialized",
                                                "c23-extensions",
                                                "missing-declarations",
                                                "implicit-int",
                                                "implicit-function-declaration",
                                                "int-conversion",
                                                "zero-length-array",
                                                "incompatible-pointer-types",
                                                "format"};

/// Returns true if a vendor could reject a test case because of the warning `diagnosticId`.
bool isDisqualifyingWarning(unsigned diagnosticId) {
  using Ids = clang::DiagnosticIDs;
  static const auto ids = llvm::makeIntrusiveRefCnt<Ids>();
  static const std::set<unsigned> groupMembers = [] {
    llvm::SmallVector<clang::diag::kind> kinds;
    for (const char* group : disqualifyingWarningGroups)
      ids->getDiagnosticsInGroup(clang::diag::Flavor::WarningOrError, group, kinds);
    return std::set<unsigned>(kinds.begin(), kinds.end());
  }();
  return groupMembers.contains(diagnosticId) || ids->isExtensionDiag(diagnosticId) ||
         Ids::getCategoryNameFromID(Ids::getCategoryNumberForDiag(diagnosticId)) == "Value Conversion Issue";
}

/// Returns the element of ValidationResult::warnings for `warning`. For a printf format, the element includes the
/// mismatched types, so that one mismatch in the input does not permit every other mismatch.
unsigned getWarningKind(const clang::Diagnostic& warning) {
  using Ids = clang::DiagnosticIDs;
  if (Ids::getCategoryNameFromID(Ids::getCategoryNumberForDiag(warning.getID())) != "Format String Issue")
    return warning.getID();
  std::string key = std::to_string(warning.getID());
  for (unsigned index = 0; index < warning.getNumArgs(); ++index) {
    if (warning.getArgKind(index) == clang::DiagnosticsEngine::ak_std_string) key += warning.getArgStdStr(index);
    if (warning.getArgKind(index) != clang::DiagnosticsEngine::ak_qualtype) continue;
    const auto type = clang::QualType::getFromOpaquePtr(std::bit_cast<void*>(warning.getRawArg(index)));
    // The names of structs change during a reduction.
    const bool isNumeric = type->isBuiltinType() || type->isVectorType();
    key += isNumeric ? type.getCanonicalType().getUnqualifiedType().getAsString() : "other";
  }
  return static_cast<unsigned>(std::hash<std::string>{}(key));
}

/// Returns true if `location` expands in a built-in header or outside any file. Ignores `#line` directives.
bool isInBuiltInFile(const clang::SourceManager& sources, clang::SourceLocation location) {
  const auto file = sources.getFileEntryRefForID(sources.getFileID(sources.getExpansionLoc(location)));
  return !file || file->getName().starts_with(virtualBuiltInDirectory);
}

/// Terminates the frontend server, since a callback cannot cancel Clang. FrontendClient handles the exit like a crash.
[[noreturn]] void terminateFrontendServer() { std::_Exit(1); }

/// Terminates the frontend server if `preprocessor` produces more than `maxExpandedTokens` tokens from macros.
void limitMacroExpansion(clang::Preprocessor& preprocessor) {
  // A lower `maxExpandedTokens` rejects macro-heavy kernels. A higher limit wastes time and memory on exponential
  // expansions.
  constexpr unsigned maxExpandedTokens = 5'000'000;
  preprocessor.setTokenWatcher([expandedCount = 0U](const clang::Token& token) mutable {
    if (token.getLocation().isMacroID() && ++expandedCount > maxExpandedTokens) terminateFrontendServer();
  });
}

/// Records Clang's diagnostics in a ValidationResult, and the warning texts in `messages` unless it is null.
class ValidationDiagnosticConsumer : public clang::DiagnosticConsumer {
public:
  ValidationDiagnosticConsumer(ValidationResult& validation, std::vector<TranslationUnit::Message>* messages)
      : validation_(validation), messages_(messages) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error && isAboutBuiltInCode(diagnostic)) return;
    if (level == clang::DiagnosticsEngine::Warning && isDisqualifyingWarning(diagnostic.getID()))
      validation_.warnings.insert(getWarningKind(diagnostic));
    if (level == clang::DiagnosticsEngine::Warning && messages_ != nullptr)
      messages_->push_back({diagnostic.hasSourceManager()
                                ? formatSourceLocation(diagnostic.getSourceManager(), diagnostic.getLocation())
                                : "",
                            formatDiagnostic(diagnostic)});
    if (level < clang::DiagnosticsEngine::Error) return;
    ++validation_.errorCounts[diagnostic.getID()];
    if (diagnostic.getID() == clang::diag::err_pp_file_not_found)
      validation_.missingInclude = diagnostic.getArgStdStr(0);
    if (validation_.firstError.empty()) validation_.firstError = formatDiagnostic(diagnostic);
  }

private:
  /// Returns true if `diagnostic` is located in a built-in header or macro, or is about a line marker.
  static bool isAboutBuiltInCode(const clang::Diagnostic& diagnostic) {
    if (!diagnostic.hasSourceManager()) return false;
    const clang::SourceManager& sources = diagnostic.getSourceManager();
    return isInBuiltInFile(sources, diagnostic.getLocation()) || sources.isInSystemMacro(diagnostic.getLocation()) ||
           diagnostic.getID() == clang::diag::ext_pp_gnu_line_directive;
  }

  static std::string formatDiagnostic(const clang::Diagnostic& diagnostic) {
    llvm::SmallString<200> message;
    diagnostic.FormatDiagnostic(message);
    return message.str().str();
  }

  ValidationResult& validation_;
  std::vector<TranslationUnit::Message>* messages_;
};

/// Returns true if the build option `option` affects parsing. Many other options are specific to one vendor's driver.
bool affectsParsing(const std::string& option) {
  return isPreprocessorOption(option) || option.starts_with("-cl-std=") || option == "-cl-single-precision-constant" ||
         option == "-cl-fast-relaxed-math";
}

/// Returns the `clang -cc1` command line for `buildOptions`, `dialect` and `parseOptions`.
std::vector<std::string> buildClangArguments(const std::vector<std::string>& buildOptions, const Dialect& dialect,
                                             const TranslationUnit::ParseOptions& parseOptions) {
  std::vector<std::string> arguments =
      splitString("clang -cc1 -x cl -fsyntax-only -fno-spell-checking -fbracket-depth 2048 "
                  "-finclude-default-header -fdeclare-opencl-builtins -nobuiltininc -nostdsysteminc",
                  " ");
  arguments.insert(arguments.end(), {"-triple", dialect.triple, "-cl-std=" + dialect.standard, "-isystem",
                                     virtualBuiltInDirectory, "-include", "clreduce-dialect.h",
                                     makeIncludeOption(virtualSourceDirectory), getVirtualPath(parseOptions.unitName)});
  if (!dialect.processor.empty()) arguments.insert(arguments.end(), {"-target-cpu", dialect.processor});
  arguments.emplace_back("-Wsystem-headers"); // A line marker can flag user code as a system header.
  for (const char* group : disqualifyingWarningGroups) arguments.push_back(std::string("-W") + group);
  if (!parseOptions.warningFlags.empty()) arguments.emplace_back("-Wno-everything");
  arguments.insert(arguments.end(), parseOptions.warningFlags.begin(), parseOptions.warningFlags.end());
  if (dialect.extensions) {
    arguments.emplace_back("-cl-ext=-all");
    for (const std::string& extension : dialect.getExtensionClosure()) arguments.back() += ",+" + extension;
  }
  for (const std::string& option : buildOptions)
    if (affectsParsing(option))
      arguments.push_back(dialect.normalizedDefines.contains(option) ? dialect.normalizedDefines.at(option)
                                                                     : unquoteWord(option));
  return arguments;
}

/// Returns the cached invocation for `arguments`. Parsing `arguments` takes as long as parsing a small source, and the
/// arguments rarely change.
const clang::CompilerInvocation& getCachedInvocation(const std::vector<std::string>& arguments) {
  static std::map<std::vector<std::string>, clang::CompilerInvocation> cache;
  const auto [entry, isNew] = cache.try_emplace(arguments);
  if (isNew) {
    struct InvocationCapture : clang::tooling::ToolAction {
      bool runInvocation(std::shared_ptr<clang::CompilerInvocation> invocation, clang::FileManager* /*files*/,
                         std::shared_ptr<clang::PCHContainerOperations> /*containers*/,
                         clang::DiagnosticConsumer* /*consumer*/) override {
        return *destination = *invocation, true;
      }
      clang::CompilerInvocation* destination = nullptr;
    } capture;
    capture.destination = &entry->second;
    clang::IgnoringDiagConsumer ignoringConsumer;
    const auto files = llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions());
    clang::tooling::ToolInvocation tool(arguments, &capture, files.get(),
                                        std::make_shared<clang::PCHContainerOperations>());
    tool.setDiagnosticConsumer(&ignoringConsumer);
    tool.run();
  }
  return entry->second;
}

/// Returns the preamble that `testCase` requires in `dialect`, or std::nullopt if it requires the complete one.
/// `arguments` is its command line.
std::optional<PreambleText> prunePreamble(const TestCase& testCase, const Dialect& dialect,
                                          const std::vector<std::string>& arguments) {
  static std::map<std::vector<std::string>, Preamble> cache;
  auto entry = cache.find(arguments);
  if (entry == cache.end()) {
    TranslationUnit emptyUnit(TestCase("", testCase.getOptions()), dialect, {},
                              std::make_unique<clang::SyntaxOnlyAction>());
    const PreambleText text{emptyUnit.getCompiler().getPreprocessor().getPredefines(), std::string(openClBaseHeader)};
    entry = cache.try_emplace(arguments, text).first;
  }
  return entry->second.removeUnusedDefinitions(dialect.buildPrelude(testCase.getOptions()) + testCase.getMainSource());
}

/// Returns the real file system, overlaid with the files of `testCase`, the macros of `dialect`, and `baseHeader` as
/// opencl-c-base.h.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>
createVirtualFileSystem(const TestCase& testCase, const Dialect& dialect, std::string_view baseHeader) {
  auto inMemoryFiles = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto addFile = [&](const std::string& path, std::string_view text) {
    inMemoryFiles->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(text));
  };
  addFile(virtualBuiltInDirectory + "opencl-c-base.h", baseHeader);
  addFile(virtualBuiltInDirectory + "clreduce-dialect.h", dialect.buildPrelude(testCase.getOptions()));
  for (const TestCase::Part& part : testCase.getParts()) addFile(getVirtualPath(part.name), testCase.getContent(part));
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  files->pushOverlay(inMemoryFiles);
  return files;
}

void addGlobalNames(const clang::DeclContext& scope, const clang::SourceManager& sources,
                    std::set<std::string>& names) {
  for (const clang::Decl* declaration : scope.decls()) {
    const auto* named = llvm::dyn_cast<clang::NamedDecl>(declaration);
    const bool isDeclaredInMainFile =
        named != nullptr && !named->isImplicit() && sources.isInMainFile(named->getLocation());
    if (!isDeclaredInMainFile || llvm::isa<clang::FieldDecl>(named)) continue;
    if (named->getIdentifier() != nullptr) names.insert(named->getName().str());
    if (const auto* tag = llvm::dyn_cast<clang::TagDecl>(named)) addGlobalNames(*tag, sources, names);
  }
}

/// Records the file-scope function or variable `declaration` in `symbols`. Skips a resolved symbol unless `isLinked` is
/// true.
void addSymbol(const clang::ValueDecl& declaration, bool isLinked,
               std::map<std::string, ValidationResult::Symbol>& symbols) {
  const clang::ASTContext& ast = declaration.getASTContext();
  const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
  const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
  std::optional<clang::GVALinkage> linkage; // The linkage of the definition, if there is one.
  if (function != nullptr && function->isDefined()) linkage = ast.GetGVALinkageForFunction(function->getDefinition());
  if (variable != nullptr && variable->hasDefinition() != clang::VarDecl::DeclarationOnly)
    linkage = ast.GetGVALinkageForVariable(variable);
  const bool isDefined = linkage && linkage != clang::GVA_AvailableExternally;
  if (linkage == clang::GVA_Internal || (!isLinked && (isDefined || !declaration.isUsed()))) return;

  // An array's declaration may omit its size.
  const std::string type = ast.getBaseElementType(declaration.getType()).getCanonicalType().getAsString();
  const bool isMangled = function != nullptr && !function->isExternC();
  ValidationResult::Symbol& symbol = symbols[declaration.getNameAsString() + (isMangled ? " " + type : "")];
  symbol.isUsed = declaration.isUsed();
  symbol.hasExternalDefinition = isDefined;
  symbol.hasInlineDefinition = linkage == clang::GVA_AvailableExternally;
  symbol.strongDefinitionCount = linkage == clang::GVA_StrongExternal && !declaration.isWeak() ? 1 : 0;
  symbol.gnuStrongDefinitionCount = symbol.strongDefinitionCount;
  const bool isInlineDefinition = linkage && function != nullptr && function->getDefinition()->isInlined();
  if (isInlineDefinition && !ast.getLangOpts().CPlusPlus)
    symbol.gnuStrongDefinitionCount = function->getDefinition()->getStorageClass() != clang::SC_Extern ? 1 : 0;
  symbol.types = {type};
}

/// Records the functions and variables of `scope` in `validation`: their symbols, and whether they are defined or only
/// used.
void addLinkage(const clang::DeclContext& scope, const TranslationUnit& translationUnit, bool isLinked,
                ValidationResult& validation) {
  for (const clang::Decl* declaration : scope.decls()) {
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
    if (function == nullptr && variable == nullptr) continue;
    const bool isBuiltInDeclaration =
        declaration->isImplicit() || translationUnit.isBuiltIn(declaration->getLocation());
    if (isBuiltInDeclaration) continue;
    if (!declaration->isInvalidDecl() && !declaration->isTemplated())
      addSymbol(*llvm::cast<clang::ValueDecl>(declaration), isLinked, validation.symbols);
    const std::string name = llvm::cast<clang::NamedDecl>(declaration)->getNameAsString();
    const bool isDefined =
        function != nullptr ? function->hasBody() : variable->hasDefinition() != clang::VarDecl::DeclarationOnly;
    if (isDefined ? isLinked : declaration->isUsed())
      (isDefined ? validation.definedNames : validation.undefinedNames).insert(name);
  }
}

/// Adds an ID to `warnings` for each kind of printf violation in `ast`. These IDs count down from the maximum, so they
/// differ from Clang's.
void addPrintfWarnings(clang::ASTContext& ast, std::set<unsigned>& warnings) {
  for (const PrintfViolation violation : findPrintfViolations(ast))
    if (violation != PrintfViolation::ConditionalString) // A conditional string passes a literal at run time.
      warnings.insert(std::numeric_limits<unsigned>::max() - std::to_underlying(violation));
}

bool definesKernel(const clang::DeclContext& scope) {
  return llvm::any_of(scope.decls(), [](const clang::Decl* declaration) {
    if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration))
      return definesKernel(*llvm::cast<clang::DeclContext>(declaration));
    return declaration->hasAttr<clang::DeviceKernelAttr>() && declaration->hasBody();
  });
}

} // namespace

TranslationUnit::TranslationUnit(const TestCase& testCase, const Dialect& dialect, const ParseOptions& options,
                                 std::unique_ptr<clang::FrontendAction> action)
    : parts_(testCase.getParts()), action_(std::move(action)) {
  const std::vector<std::string> arguments = buildClangArguments(testCase.getOptions(), dialect, options);
  std::optional<PreambleText> prunedPreamble =
      options.prunesPreamble ? prunePreamble(testCase, dialect, arguments) : std::nullopt;
  compiler_.getInvocation() = getCachedInvocation(arguments);
  // The pruned predefined macros are installed below.
  if (prunedPreamble) compiler_.getPreprocessorOpts().UsePredefines = false;
  compiler_.setVirtualFileSystem(
      createVirtualFileSystem(testCase, dialect, prunedPreamble ? prunedPreamble->header : openClBaseHeader));
  compiler_.createDiagnostics(
      new ValidationDiagnosticConsumer(validationResult_, options.warningFlags.empty() ? nullptr : &messages_));
  compiler_.createFileManager();
  if (!compiler_.createTarget() || !action_->BeginSourceFile(compiler_, compiler_.getFrontendOpts().Inputs.front()))
    throw Error(ExitCode::UsageError, "cannot initialize Clang: {}. Check the build options and the target",
                validationResult_.firstError);
  if (prunedPreamble) compiler_.getPreprocessor().setPredefines(std::move(prunedPreamble->predefines));
  limitMacroExpansion(compiler_.getPreprocessor());
  // An include cycle may branch at each level. A fatal error suppresses all further diagnostics.
  compiler_.getDiagnostics().setSeverity(clang::diag::err_pp_include_too_deep, clang::diag::Severity::Fatal, {});
}

TranslationUnit::TranslationUnit(const TestCase& testCase, const Dialect& dialect, const ParseOptions& options)
    : TranslationUnit(testCase, dialect, options, std::make_unique<clang::SyntaxOnlyAction>()) {
  llvm::consumeError(action_->Execute());
  validationResult_.isParsed = true;
  validationResult_.hasKernel = definesKernel(*compiler_.getASTContext().getTranslationUnitDecl());
  addLinkage(*compiler_.getASTContext().getTranslationUnitDecl(), *this, testCase.getLinkOptions().has_value(),
             validationResult_);
  if (testCase.getText().contains("printf")) // The text search avoids an AST traversal for most test cases.
    addPrintfWarnings(compiler_.getASTContext(), validationResult_.warnings);
  // Only test cases below `maxCombinableBytes` are combined for group testing: the compile time of a larger test case
  // exceeds the fixed cost that combining saves.
  constexpr size_t maxCombinableBytes = 20'000;
  if (testCase.getText().size() < maxCombinableBytes)
    addGlobalNames(*compiler_.getASTContext().getTranslationUnitDecl(), compiler_.getSourceManager(),
                   validationResult_.globalNames);
}

TranslationUnit::TranslationUnit(const TestCase& testCase, const Dialect& dialect)
    : TranslationUnit(testCase, dialect, ParseOptions{}) {}

TranslationUnit::~TranslationUnit() { action_->EndSourceFile(); }

std::optional<uint32_t> TranslationUnit::getTextOffset(clang::SourceLocation location) const {
  if (location.isInvalid() || location.isMacroID()) return std::nullopt;
  const clang::SourceManager& sources = compiler_.getSourceManager();
  const auto [file, offset] = sources.getDecomposedLoc(location);
  const auto [entry, isNew] = fileOffsets_.try_emplace(file);
  if (const auto fileEntry = isNew ? sources.getFileEntryRefForID(file) : std::nullopt)
    for (const TestCase::Part& part : parts_)
      if (fileEntry->getName() == getVirtualPath(part.name)) entry->second = part.begin;
  return entry->second ? std::optional(*entry->second + offset) : std::nullopt;
}

std::pair<std::string, unsigned> getPresumedLine(const clang::SourceManager& sources, clang::SourceLocation location) {
  const clang::PresumedLoc presumed = sources.getPresumedLoc(sources.getExpansionLoc(location));
  if (presumed.isInvalid()) return {};
  llvm::StringRef file = presumed.getFilename();
  if (!file.consume_front(getVirtualPath(""))) file.consume_front(virtualSourceDirectory);
  return {file.str(), presumed.getLine()};
}

FileRange getFileRange(const clang::CompilerInstance& compiler, clang::SourceRange tokens) {
  const clang::SourceManager& sources = compiler.getSourceManager();
  if (isInBuiltInFile(sources, tokens.getBegin()) || !sources.isWrittenInSameFile(tokens.getBegin(), tokens.getEnd()))
    return {};
  llvm::StringRef file = sources.getFilename(tokens.getBegin());
  if (!file.consume_front(getVirtualPath(""))) file.consume_front(virtualSourceDirectory);
  return {fs::path(file.str()).lexically_normal(), sources.getFileOffset(tokens.getBegin()),
          sources.getFileOffset(tokens.getEnd()) +
              clang::Lexer::MeasureTokenLength(tokens.getEnd(), sources, compiler.getLangOpts())};
}

std::string formatSourceLocation(const clang::SourceManager& sources, clang::SourceLocation location) {
  const auto [file, line] = getPresumedLine(sources, location);
  return fmt::format("{}:{}", file, line);
}

bool TranslationUnit::isBuiltIn(clang::SourceLocation location) const {
  const clang::SourceManager& sources = compiler_.getSourceManager();
  return location.isInvalid() || isInBuiltInFile(sources, location);
}

} // namespace clreduce
