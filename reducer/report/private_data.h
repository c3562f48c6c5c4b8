// The privacy scan: lists the user's identifiers, literals, options and launch data that remain in a report.
#pragma once

#include "passes/frontend/frontend_client.h"
#include "passes/frontend/token_stream.h"
#include "reducer/input/input.h"

namespace clreduce {

/// Lists the user's data that remains in a report. It scans the values from which the report is generated, and not the
/// report's text, so neither template text nor compiler messages are mistaken for user data.
class PrivateDataCollector {
public:
  /// `settings` and `input` identify the user's original data. `includedFiles` are the files that the compiler read for
  /// the reduced test case but that the report omits.
  PrivateDataCollector(const Settings& settings, const Input& input, const std::vector<SourceFile>& includedFiles);

  /// Adds the identifiers, literals, tables, comments and header names of `testCase`, which is source code or a SPIR-V
  /// module. `validation` is the result of validating `testCase` with `frontend`.
  void addTestCase(const FrontendClient& frontend, const TestCase& testCase, const ValidationResult& validation);
  /// Adds the macro definitions and non-standard options among `options`, whose paths must already be redacted.
  void addOptions(const std::vector<std::string>& options);
  /// Adds the sizes and the argument values of `launch`, unless they were derived from the kernel's signature.
  void addLaunch(const Launch& launch);
  /// Adds the private data in `commandLine`, which is the `--command` value with its paths replaced by variables.
  void addCommand(const std::string& commandLine);
  /// Adds the user data in the compiler's `output` that originates from included files or from the scripts that
  /// `--command` runs.
  void addCompilerOutput(const std::string& output);
  /// Adds the user data in `dump`, a file that the compiler wrote. Call `addTestCase` first.
  void addDump(const SourceFile& dump);
  /// Adds an entry with the label `kind` and the value `text`, unless an equal entry exists.
  void addEntry(std::string_view kind, std::string_view text = "");

  /// Returns the entries. Each is a label and a value, such as `name price` or `number 4700000`.
  const std::vector<std::string>& getEntries() const { return entries_; }

private:
  using WordSet = std::set<std::string, std::less<>>;

  /// Adds the identifiers, literals and tables in `tokens`. `declaredNames` is null if Clang could not distinguish
  /// user-declared names from built-in names.
  void addTokens(const TokenStream& tokens, const WordSet* declaredNames);
  void addTables(const TokenStream& tokens);
  void addModule(const std::string& source);
  void addNumber(const std::string& literal);

  const Settings& settings_;
  const Input& input_;
  WordSet inputWords_;             ///< The identifiers and numbers in the user's sources, included files and options.
  std::set<uint64_t> inputValues_; ///< The values of the integer literals in `inputWords_`.
  /// The identifiers and numbers in files that the compiler read but the report omits.
  WordSet externalWords_;
  bool hasExternalCode_; ///< True if the compiler read a header that the report omits.
  std::vector<std::string> entries_;
  std::set<std::string> uniqueEntries_;
};

} // namespace clreduce
