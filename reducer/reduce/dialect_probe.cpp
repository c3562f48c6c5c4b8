#include "reducer/reduce/dialect_probe.h"

#include "common/build_options.h"
#include "passes/frontend/language.h"

namespace clreduce {

Dialect getDefaultDialect(const Compiler& compiler) {
  if (const auto* command = std::get_if<CommandTarget>(&compiler.target.program))
    return Dialect::fromCommandLine(command->command);
  return compiler.device ? Dialect::fromDevice(compiler.device->languageVersion, compiler.device->extensions)
                         : Dialect{};
}

std::vector<std::string> removePreprocessorOptions(std::vector<std::string> options) {
  std::erase_if(options, isPreprocessorOption);
  return options;
}

DialectProbe::DialectProbe(Executor& executor, const TestConfig& config, FrontendClient& frontend,
                           const TestCase& input)
    : executor_(executor), config_(config), frontend_(frontend), input_(input) {
  // A device reports its extensions without a probe, but not the features of a newer language standard.
  submitProbe(config.compiler.target.getDevice() == nullptr ||
              std::ranges::any_of(input.getOptions(),
                                  [](const std::string& option) { return option.starts_with("-cl-std="); }));
}

/// Submits a probe. Returns false if the probe is skipped. Skips the probe if the input tests no new macro, unless
/// `probesWithoutMacros` is true and this is the first probe.
bool DialectProbe::submitProbe(bool probesWithoutMacros) {
  if (!config_.compiler.target.isCompiler() || !input_.getLanguage().isSourceCode) return false;
  const size_t previousMacroCount = probedMacros_.size();
  if (const auto names = frontend_.sendRequest(input_, TestedMacrosRequest{}))
    probedMacros_.insert(names->begin(), names->end());
  std::vector<std::string> options = removePreprocessorOptions(input_.getOptions());
  for (const std::string& option : input_.getOptions())
    if (const std::string macro = Dialect::getQuotedMacroName(option); !macro.empty())
      probedMacros_.insert(macro), options.push_back(option);
  if (probedMacros_.size() == previousMacroCount && (probeTask_ || !probesWithoutMacros)) return false;
  // The probe is only preprocessed. If it hangs, the default dialect is used instead of waiting for the user timeout.
  constexpr double maxProbeSeconds = 10;
  const Limits limits{std::min(config_.userLimits.timeoutSeconds, maxProbeSeconds), config_.userLimits.memoryBytes};
  Job probe{.source = Dialect::buildProbeSource(probedMacros_),
            .options = std::move(options),
            .lastStage = Stage::Build,
            .limits = limits,
            .processMode = config_.processMode};
  probeTask_ = startTask([&executor = executor_, target = config_.compiler.target, job = std::move(probe)] {
    // The cache omits a nonzero exit status, so equal probes of a command would only wait for each other.
    return target.getDevice() != nullptr ? executor.executeCached(target, job) : executor.execute(target, job);
  });
  return true;
}

/// Applies probe results until a fixed point: a result may enable further headers, which may test further macros.
void DialectProbe::applyProbeResults() {
  while (probeTask_ &&
         frontend_.dialect.parseProbeOutput(probedMacros_, probeTask_->takeResult().output, input_.getOptions()) &&
         submitProbe())
    continue;
}

ValidationResult DialectProbe::resolveDialect() {
  frontend_.dialect = getDefaultDialect(config_.compiler);
  applyProbeResults();
  // Prefer the default language version of the specification if the input is valid in it, because that version is more
  // portable in a report.
  ValidationResult portableValidation = frontend_.validate(input_);
  if (!input_.getLanguage().isSourceCode) return portableValidation;
  // The built-in Clang may not support the processor or the target triple of the compiler under test.
  for (std::string Dialect::* targetField : {&Dialect::processor, &Dialect::triple}) {
    if (portableValidation.isParsed || frontend_.dialect.*targetField == Dialect{}.*targetField ||
        frontend_.validate(TestCase("", {})).isParsed)
      continue;
    frontend_.dialect.*targetField = Dialect{}.*targetField;
    portableValidation = frontend_.validate(input_);
  }
  if (portableValidation.isParsed && !portableValidation.isErrorFree() && !probeTask_ && submitProbe(true)) {
    applyProbeResults();
    portableValidation = frontend_.validate(input_);
  }
  const std::string defaultStandard = frontend_.dialect.standard;
  const std::string reportedStandard = frontend_.dialect.getReportedStandard().value_or(defaultStandard);
  if (portableValidation.isErrorFree() || !portableValidation.isParsed || reportedStandard == defaultStandard)
    return portableValidation;
  frontend_.dialect.standard = reportedStandard;
  ValidationResult nativeValidation = frontend_.validate(input_);
  if (nativeValidation.isParsed && nativeValidation.errorCounts.size() < portableValidation.errorCounts.size())
    return nativeValidation;
  frontend_.dialect.standard = defaultStandard;
  return portableValidation;
}

} // namespace clreduce
