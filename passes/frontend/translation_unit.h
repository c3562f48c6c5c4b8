// Runs Clang on one source of a test case, in an in-memory file system, and maps its source locations to the test case.
#pragma once

#include "passes/frontend/dialect.h"
#include "passes/frontend/origin.h"
#include "passes/frontend/test_case.h"
#include "passes/frontend/validation_result.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

namespace clreduce {

/// One Clang invocation on one source of a test case. The object owns the resulting AST and preprocessor state.
class TranslationUnit {
public:
  /// A warning and its location, formatted as FILE:LINE.
  struct Message {
    std::string location, text;
  };
  /// Selects the source to parse and the warnings to report.
  struct ParseOptions {
    std::string unitName{}; ///< The name of the TestCase::Part; empty for the main source.
    /// The `-W` flags to pass to Clang. If the list is not empty, only these warnings are enabled, and getMessages()
    /// returns them.
    std::vector<std::string> warningFlags{};
    /// If true, the built-in macros and typedefs that the source does not use are omitted. Requires
    /// Preamble::canPruneFor().
    bool prunesPreamble = false;
  };

  /// Prepares `action` for the source of `testCase` that `options` selects, in `dialect`. The caller executes the
  /// action. Throws Error if Clang cannot be initialized.
  TranslationUnit(const TestCase& testCase, const Dialect& dialect, const ParseOptions& options,
                  std::unique_ptr<clang::FrontendAction> action);
  /// Parses and validates the source of `testCase` that `options` selects, in `dialect`.
  TranslationUnit(const TestCase& testCase, const Dialect& dialect, const ParseOptions& options);
  /// Parses and validates the main source of `testCase` in `dialect`.
  TranslationUnit(const TestCase& testCase, const Dialect& dialect);
  TranslationUnit(const TranslationUnit&) = delete;
  TranslationUnit& operator=(const TranslationUnit&) = delete;
  ~TranslationUnit();

  clang::CompilerInstance& getCompiler() { return compiler_; }
  const ValidationResult& getValidationResult() const { return validationResult_; }
  const std::vector<Message>& getMessages() const { return messages_; }

  /// Returns the byte offset of `location` in the text of the test case. Returns std::nullopt if `location` is invalid,
  /// inside a macro expansion, or in a file outside the test case.
  std::optional<uint32_t> getTextOffset(clang::SourceLocation location) const;
  /// Returns true if `location` is invalid, or in a built-in header or a predefined macro.
  bool isBuiltIn(clang::SourceLocation location) const;

private:
  std::vector<TestCase::Part> parts_;
  mutable llvm::DenseMap<clang::FileID, std::optional<uint32_t>> fileOffsets_;
  ValidationResult validationResult_;
  std::vector<Message> messages_;
  clang::CompilerInstance compiler_;
  std::unique_ptr<clang::FrontendAction> action_;
};

/// Returns the bytes from the start of the first token of `tokens` to the end of the last, in a file that `compiler`
/// has read. The result has no file if the range is built in or spans several files.
FileRange getFileRange(const clang::CompilerInstance& compiler, clang::SourceRange tokens);

/// Returns the file name and line number that `sources` presumes for `location`, honoring `#line` directives. The file
/// name is empty for the main source.
std::pair<std::string, unsigned> getPresumedLine(const clang::SourceManager& sources, clang::SourceLocation location);
/// Returns getPresumedLine(`sources`, `location`) formatted as FILE:LINE.
std::string formatSourceLocation(const clang::SourceManager& sources, clang::SourceLocation location);

} // namespace clreduce
