#include "reducer/reduce/input_rejection.h"

#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"
#include "reducer/interestingness/undefined_behavior_checker.h"

#include <boost/algorithm/string/replace.hpp>

namespace clreduce {

namespace {

[[noreturn]] void rejectAsInconclusive(const Settings& settings, const Input& input, const ExecutionResult& result) {
  const std::string reason = boost::replace_all_copy(result.output, mainSourcePlaceholder, input.name);
  const InvalidTestReason invalidReason = getInvalidTestReason(result);
  // For `check`, an inconclusive input is a valid result. A reduction cannot run without the check or the reference.
  const bool lacksReference =
      settings.action != Settings::Action::Check &&
      (invalidReason == InvalidTestReason::CheckOutOfMemory || invalidReason == InvalidTestReason::Uncheckable ||
       invalidReason == InvalidTestReason::ReferenceFailed);
  const ExitCode exitCode = lacksReference ? ExitCode::OracleUnavailable : ExitCode::NotFailing;
  if (invalidReason == InvalidTestReason::SuspectedUndefinedBehavior)
    throw InputInconclusiveError(exitCode, "the input is inconclusive: {}\n--no-ub-check skips this check", reason);
  if (invalidReason == InvalidTestReason::ReferenceFailed || invalidReason == InvalidTestReason::NothingCompared)
    throw InputInconclusiveError(exitCode, "the input is inconclusive: {}", reason);
  throw InputInconclusiveError(
      exitCode, "the input cannot be checked for undefined behaviour: {}\n--no-ub-check skips that check", reason);
}

[[noreturn]] void rejectAsUndefined(const Input& input, const ExecutionResult& result) {
  const std::string reason = boost::replace_all_copy(result.output, mainSourcePlaceholder, input.name);
  throw Error(ExitCode::NotFailing,
              "the input's behaviour is undefined, so the bug is probably in the kernel or its launch, and not in the "
              "compiler:\n  {}\n"
              "Fix the kernel{}; --no-ub-check skips this check",
              reason, input.launch ? "" : ", or specify the real launch with --launch, --global or --arg");
}

} // namespace

void rejectMissingInclude(const std::string& fileName) {
  throw Error(ExitCode::UsageError, "the input includes '{}', which was not found. Specify its directory with -I DIR",
              fileName);
}

void rejectSourceError(const std::string& reason, const ExecutionResult& result) {
  throw Error(
      ExitCode::NotFailing,
      "the compiler correctly rejects the input: {}. That is an ordinary error in the source, not a compiler bug. "
      "Fix it, or add the -D and -I options that it needs; --match reduces it anyway.\n{}",
      reason, formatOutputExcerpt(result.output));
}

void rejectEncoding(const Compiler& compiler) {
  throw Error(
      ExitCode::NotFailing,
      "{} rejects the input only because of its encoding: a byte order mark, CRLF, characters outside ASCII or no "
      "final newline. Save it as plain ASCII to reduce another failure, or use --until error to reduce this one",
      compiler.getDescription());
}

void rejectMismatch(const Settings& settings, const Input& input, const TestConfig& config,
                    const ExecutionResult& result) {
  if (!config.compiler.target.isCompiler())
    throw Error(ExitCode::NotFailing,
                "the script does not find the input interesting ({}). It runs in a temporary directory that contains "
                "{} and the adjacent files that the script names, so use absolute paths for all other files.\n{}",
                result.kind == OutcomeKind::Pass ? fmt::format("status {}", result.code) : result.signature,
                settings.script.second, formatOutputExcerpt(result.output));
  const TestReason reason = config.criterion.classifyResult(result);
  if (reason == TestReason::UndefinedBehavior) rejectAsUndefined(input, result);
  if (reason == TestReason::Uncheckable) rejectAsInconclusive(settings, input, result);
  const std::string message =
      fmt::format("with {}, the input {}", config.compiler.getDescription(),
                  config.criterion.explainMismatch(result, config.launchConfig.comparesResults));
  if (reason == TestReason::Passed) throw InputPassesError(ExitCode::NotFailing, "{}", message);
  throw Error(ExitCode::NotFailing, "{}", message);
}

} // namespace clreduce
