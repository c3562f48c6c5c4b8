// The properties and operations that differ between the input languages, OpenCL C and SPIR-V. TestCase::getLanguage()
// selects the implementation.
#pragma once

#include "oracle/job.h"
#include "passes/frontend/test_case.h"
#include "passes/frontend/validation_result.h"
#include "passes/passes.h"

namespace clreduce {

class Analyzer;
class FrontendClient;
struct FrontendSettings;

/// The constants of a language.
struct LanguageTraits {
  std::string name;               ///< The name of the language: `OpenCL C` or `SPIR-V`.
  std::string fileExtension;      ///< The extension of the file that a compiler reads, such as `.cl`.
  std::string codeBlockTag;       ///< The info string of a Markdown code block with the readable source.
  std::string programNoun;        ///< The word for a test case in messages: `kernel` or `module`.
  std::string sizeUnit;           ///< The unit of TestCase::countCodeTokens(): `tokens` or `instructions`.
  std::string validatorName;      ///< The name of the validator in messages about a ValidationResult, such as `Clang`.
  std::string preprocessPassName; ///< The name of the pass that runs before all other passes.
  /// True if the language is source code, which has a dialect, a preprocessor, and tokens and lines that passes can
  /// edit without an AST.
  bool isSourceCode = false;
};

class Language : public LanguageTraits {
public:
  explicit Language(LanguageTraits traits) : LanguageTraits(std::move(traits)) {}
  Language(const Language&) = delete;
  Language& operator=(const Language&) = delete;
  virtual ~Language() = default;

  /// Returns the validator's name and version, as the subject of a sentence.
  virtual std::string describeValidator() const = 0;
  /// Returns true if `device` can build programs in this language.
  virtual bool isSupportedBy(const DeviceInfo& device) const = 0;
  /// Returns true if `pass` applies to test cases in this language.
  virtual bool supportsPass(const Pass& pass) const = 0;

  /// Returns the main source of `testCase` in the format that a compiler reads.
  virtual std::string exportSource(const TestCase& testCase) const = 0;
  /// Returns the main source of `testCase` as text for users.
  virtual std::string getReadableSource(const TestCase& testCase) const = 0;
  /// Returns the files in which the main source of `testCase` is saved, each named `stem` plus an extension. The last
  /// one contains the readable source.
  virtual std::vector<SourceFile> createMainFiles(const TestCase& testCase, const std::string& stem) const = 0;
  /// Returns a trivial test case that every working compiler for `input` builds.
  virtual TestCase createHealthCheck(const TestCase& input) const = 0;

  /// Implements Frontend::applyPatch() for `testCase` and `patch`. May send requests through `client`.
  virtual TestCase applyPatch(FrontendClient& client, const TestCase& testCase, const Patch& patch) const = 0;
  /// Adds the linked sources, included headers and launch of `testCase` to `job`, if the language has them. May send
  /// requests through `client`.
  virtual void completeJob(FrontendClient& client, const TestCase& testCase, Job& job) const = 0;
  /// Adds the properties that are computed from the tokens of `testCase` to `validation`. Runs in the client, and
  /// therefore also after a validator crash.
  virtual void completeValidation(const TestCase& testCase, ValidationResult& validation) const = 0;

  /// Returns an analyzer of `testCase` under `settings`. Only a frontend server may use the analyzer, since it may
  /// crash.
  virtual std::unique_ptr<Analyzer> createAnalyzer(TestCase testCase, const FrontendSettings& settings) const = 0;
};

const Language& getOpenClCLanguage();
const Language& getSpirvLanguage();

} // namespace clreduce
