#include "reducer/interestingness/criterion.h"

#include "common/error.h"
#include "oracle/signature/signature.h"

#include <boost/regex.hpp>

namespace clreduce {
namespace {

/// Returns the text that --match is applied to: the output of `result`, and a line for each stack frame.
std::string formatOutputWithStack(const ExecutionResult& result) {
  std::string text = result.output;
  for (const StackFrame& frame : result.stack) text += fmt::format("\n{} {}", frame.location, frame.symbol);
  return text;
}

} // namespace

FailureCriterion::FailureCriterion(const ReductionOptions& options)
    : kinds_(options.failureKinds), pattern_(options.outputPattern), signature_(options.signature) {
  if (!options.script.first.empty()) kinds_ = {OutcomeKind::Interesting};
  if (pattern_.empty()) return;
  try {
    matchesPattern_ = [expression = boost::regex(pattern_)](const std::string& output) {
      return boost::regex_search(output, expression, boost::match_not_dot_newline);
    };
  } catch (const boost::regex_error& error) {
    throw Error(ExitCode::UsageError,
                "--match is not a valid regular expression: '{}'. Escape literal brackets with a backslash. {}",
                pattern_, error.what());
  }
}

TestReason FailureCriterion::classifyResult(const ExecutionResult& result) const {
  if (result.kind == OutcomeKind::InfrastructureError) return TestReason::InfrastructureError;
  if (result.kind == OutcomeKind::InvalidTest) return TestReason::UndefinedBehavior;
  if (result.kind == OutcomeKind::Inconclusive) return TestReason::Uncheckable;
  if (result.kind == OutcomeKind::Pass) return TestReason::Passed;
  if (!kinds_.empty() && !kinds_.contains(result.kind)) return TestReason::DifferentKind;
  if (!signature_.empty() && !areSignaturesEquivalent(signature_, result.signature))
    return TestReason::DifferentSignature;
  if (matchesPattern_ && !matchesPattern_(formatOutputWithStack(result))) return TestReason::DifferentOutput;
  return TestReason::ExpectedFailure;
}

std::string FailureCriterion::explainMismatch(const ExecutionResult& result, bool comparesResults) const {
  switch (classifyResult(result)) {
  case TestReason::InfrastructureError:
    return "produces no result because of an infrastructure error.\n" + formatOutputExcerpt(result.output);
  case TestReason::UndefinedBehavior: return "has undefined behaviour: " + result.output;
  case TestReason::Uncheckable: return "is inconclusive: " + result.output;
  case TestReason::Passed:
    if (result.stage != Stage::Run)
      return "builds fine. Check the device and the build options against those of the failing program";
    return fmt::format("runs successfully{}. Check the launch and the device against those of the failing program",
                       comparesResults ? ", and " + result.output : "");
  case TestReason::DifferentKind:
    return fmt::format("fails with a different kind than --until specifies: {}\nUse --until {} to reduce that failure, "
                       "or omit --until.\n{}",
                       result.signature, getKindName(result.kind), formatOutputExcerpt(result.output));
  case TestReason::DifferentSignature:
    return fmt::format("fails with a different signature: {}\nOmit --signature to reduce that failure",
                       result.signature);
  case TestReason::DifferentOutput:
    return fmt::format("fails ({}), but its output does not match '{}'. Change or omit --match.\n{}", result.signature,
                       pattern_, formatOutputExcerpt(formatOutputWithStack(result)));
  default: return "";
  }
}

void FailureCriterion::narrowToFailure(const ExecutionResult& inputFailure) {
  if (kinds_.empty()) kinds_ = {inputFailure.kind};
  if (signature_.empty() && !matchesPattern_) signature_ = inputFailure.signature;
}

std::string formatOutputExcerpt(const std::string& output) {
  constexpr size_t maxLineCount = 12;
  constexpr size_t maxLineLength = 200;
  std::vector<std::string> lines = splitString(output, "\r\n");
  if (lines.size() > maxLineCount) {
    // Hundreds of warnings may precede the first error.
    const auto firstError = std::ranges::find_if(lines, [](const std::string& line) { return line.contains("rror"); });
    lines.erase(lines.begin(), std::min(firstError, lines.end() - maxLineCount));
    lines.resize(maxLineCount);
  }
  for (std::string& line : lines) {
    line = "  " + line.substr(0, maxLineLength);
    std::ranges::replace_if(line, [](unsigned char character) { return std::iscntrl(character) != 0; }, ' ');
  }
  return joinStrings(lines, "\n");
}

} // namespace clreduce
