#include "reducer/reduce/source_fault.h"

#include "oracle/reserved_words.h"
#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"
#include "passes/frontend/language.h"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

namespace clreduce {

namespace {

/// Converts the source of `job` to ASCII with LF line endings and a final newline, because some drivers reject other
/// text. Returns true if the source changed.
bool normalizeSourceEncoding(Job& job) {
  if (isSpirv(job.source)) return false;
  std::string normalized(stripByteOrderMark(job.source));
  std::erase_if(normalized, [](unsigned char character) { return character > 127 || character == '\r'; });
  if (!normalized.ends_with('\n')) normalized += '\n';
  return std::exchange(job.source, normalized) != normalized;
}

/// Removes the -Werror options from `job`. Returns true if there were any.
bool removeWerrorOptions(Job& job) {
  return std::erase_if(job.options, [](const std::string& option) { return option.starts_with("-Werror"); }) > 0;
}

std::string describeValidationError(const ValidationResult& validation, const Language& language) {
  return fmt::format("{} also rejects it: {}", language.validatorName, validation.firstError);
}

/// Returns the error in the source, according to `validation`, that justifies the compile error `result`, or an empty
/// string if there is none.
std::string findSourceError(const ExecutionResult& result, const ValidationResult& validation,
                            const Language& language) {
  if (!validation.isParsed) return "";
  if (!validation.errorCounts.empty()) return describeValidationError(validation, language);
  if (!validation.hasKernel) return "it has no kernel";
  const auto outputIdentifiers = collectSourceWords(result.output);
  for (const std::string& name : validation.undefinedNames)
    if (!validation.definedNames.contains(name) && !isOpenClReservedWord(name) &&
        (outputIdentifiers.contains(name) || result.output.contains(std::to_string(name.size()) + name)))
      return fmt::format("it uses {}, which it does not define", name);
  for (const auto& [name, symbol] : validation.symbols)
    if (symbol.strongDefinitionCount > 1 && symbol.gnuStrongDefinitionCount > 1 && outputIdentifiers.contains(name))
      return fmt::format("{} of its sources define {}", symbol.strongDefinitionCount, name);
  return "";
}

} // namespace

bool mayBeCompileError(const ExecutionResult& result) {
  return (result.kind == OutcomeKind::Error || (result.kind == OutcomeKind::Exit && result.devices.empty())) &&
         !indicatesInternalError(result.output);
}

/// Returns true if `modifyJob` changes the source's job, and the changed job passes the build stage of `result`.
bool SourceFaultFinder::buildsAfterChange(const ExecutionResult& result, bool (*modifyJob)(Job&)) const {
  if (result.stage > Stage::Build) return false;
  Job job = frontend_.createJob(source_, result.stage);
  job.limits = config_.userLimits;
  return modifyJob(job) && executor_.execute(config_.compiler.target, job).kind == OutcomeKind::Pass;
}

std::optional<SourceFault> SourceFaultFinder::findFault(const ExecutionResult& result, bool isSelectedByUser,
                                                        const std::function<ValidationResult()>& validateSource) const {
  if (!mayBeCompileError(result)) return std::nullopt;
  const ValidationResult validation = validateSource();
  if (!validation.missingInclude.empty() && result.output.contains(validation.missingInclude))
    return SourceFault{SourceFault::Kind::MissingInclude, describeValidationError(validation, source_.getLanguage())};
  if (isSelectedByUser) return std::nullopt;
  if (boost::icontains(result.output, "recurs"))
    if (const auto warnings = frontend_.sendRequest(source_, ConformanceWarningsRequest{}))
      for (const ConformanceWarning& warning : *warnings)
        if (warning.kind == ConformanceWarning::Kind::Recursion)
          return SourceFault{SourceFault::Kind::Recursion, warning.message};
  if (std::string error = findSourceError(result, validation, source_.getLanguage()); !error.empty())
    return SourceFault{SourceFault::Kind::InvalidSource, std::move(error)};
  if (buildsAfterChange(result, removeWerrorOptions))
    return SourceFault{SourceFault::Kind::WarningAsError, "-Werror turns a warning into an error"};
  return std::nullopt;
}

bool SourceFaultFinder::isCausedByEncoding(const ExecutionResult& result) const {
  return mayBeCompileError(result) && buildsAfterChange(result, normalizeSourceEncoding);
}

} // namespace clreduce
