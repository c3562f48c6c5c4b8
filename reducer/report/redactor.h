// Removes private paths, the user name and the host name from compiler output and IR dumps.
#pragma once

#include "reducer/input/input.h"

namespace clreduce {

/// Removes the user's paths, input file name, user name and host name from a compiler's output and dump files.
class Redactor {
public:
  /// Collects the private paths that `settings`, `input` and the environment name.
  Redactor(const Settings& settings, const Input& input);

  /// Returns the free-form text `message`, such as a build log, with private data replaced by placeholders.
  std::string redactMessage(const std::string& message);
  /// Returns the textual LLVM IR `ir` with its comments and string contents redacted. Valid IR stays valid.
  std::string redactIr(const std::string& ir);
  /// Returns the redacted `value` of an environment variable, which may be a list of build options.
  std::string redactVariable(const std::string& value);
  /// Returns `executionResult` with its output redacted and its signature recomputed from that output. `source` is the
  /// text that was compiled.
  ExecutionResult redactExecutionResult(ExecutionResult executionResult, std::string_view source);

  /// Returns the user's file names that were left in redacted text because they may name the compiler's source files.
  const std::set<std::string>& getRetainedFileNames() const { return retainedFileNames_; }

private:
  void addKnownPath(std::string path);
  void addOptionPaths(const std::vector<std::string>& options);
  std::string getPlaceholder(const fs::path& path);

  std::string inputFileName_;
  /// Private paths from the command line and the environment. Descending order puts a path before its prefixes.
  std::set<std::string, std::greater<>> knownPaths_;
  std::set<std::string> retainedFileNames_;
};

/// Returns true if `word` is in snake case or camel case, which distinguishes an identifier from an English word.
bool isCompoundIdentifier(const std::string& word);

} // namespace clreduce
