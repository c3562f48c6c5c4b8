#include "reducer/report/report_page.h"

#include "common/shell_words.h"
#include "common/units.h"
#include "oracle/client/connection.h"
#include "oracle/signature/signature.h"
#include "passes/frontend/language.h"
#include "reducer/report/markdown.h"
#include "reducer/report/privacy.h"
#include "reducer/store/output_directory.h"

#include <boost/regex.hpp>

#include <cmath>
#include <cstring>
#include <span>

namespace clreduce {
namespace {

std::string describeFailureSymptom(const ExecutionResult& failure) {
  switch (failure.kind) {
  case OutcomeKind::Segv: return "Segmentation fault";
  case OutcomeKind::Abort: return "Abort";
  case OutcomeKind::Crash: return strsignal(failure.code);
  case OutcomeKind::Exit: return fmt::format("Exit with status {}", failure.code);
  case OutcomeKind::Hang: return fmt::format("Hang (not finished after {:g} s)", std::floor(failure.seconds * 10) / 10);
  case OutcomeKind::Oom: return fmt::format("Memory use beyond {}", formatByteSize(failure.peakBytes));
  case OutcomeKind::Error: return "Unexpected error";
  case OutcomeKind::WrongResult: return "Wrong result";
  default: return "Failure";
  }
}

/// Generates the text of report.md, one section at a time.
class ReportPageWriter {
public:
  /// `failure` must already be redacted.
  ReportPageWriter(const TestConfig& config, Redactor& redactor, const ReductionResult& reductionResult,
                   const ExecutionResult& failure)
      : config_(config), redactor_(redactor), reductionResult_(reductionResult), failure_(failure) {}

  void addTestCase(const std::vector<SourceFile>& files) {
    const std::string location = reductionResult_.device ? fmt::format("in {} on {}", getFailingCall(),
                                                                       formatCodeSpan(reductionResult_.device->name))
                                                         : "in an OpenCL compiler";
    text_ += fmt::format("# {} {}\n\n", describeFailureSymptom(failure_), location);
    text_ += formatCodeBlock(files.back().text, reductionResult_.bestTestCase.getLanguage().codeBlockTag);
    for (const SourceFile& file : std::span(files).first(files.size() - 1)) {
      constexpr size_t maxInlineFileBytes = 2000;
      if (file.name.ends_with(".link") || file.name.ends_with(".spv")) continue;
      text_ += formatCodeSpan(file.name) +
               (file.text.size() > maxInlineFileBytes ? " is attached.\n\n" : ":\n\n" + formatCodeBlock(file.text));
    }
  }

  void addSummaryTable(const ReproductionMatrix& matrix, const Environment& variables,
                       const std::vector<ToolVersion>& tools) {
    const auto addRow = [&](std::string_view label, std::string_view value) {
      text_ += fmt::format("| {} | {} |\n", label, value);
    };
    const auto formatRedactedCell = [&](const std::string& value) {
      return value.empty() ? "none" : formatCodeCell(redactor_.redactMessage(value));
    };
    text_ += "| | |\n|---|---|\n";
    const auto formatOptionsCell = [](const std::string& optionText) {
      return optionText.empty() ? "none" : formatCodeCell(redactOptionText(optionText));
    };
    addRow("Build options", formatOptionsCell(formatBuildOptions(reductionResult_.bestTestCase)));
    if (reductionResult_.bestTestCase.getLinkOptions())
      addRow("Link options", formatOptionsCell(*reductionResult_.bestTestCase.getLinkOptions()));
    if (reductionResult_.device) addRow("Failing call", getFailingCall());
    addRow("Failure", formatRedactedCell(failure_.signature));
    addRow("Reproduction rate", fmt::format("{} of {} runs, each in a new process", matrix.newProcessRuns.failedRuns,
                                            matrix.newProcessRuns.totalRuns));
    if (const auto& device = reductionResult_.device) {
      addRow("Device", formatCodeCell(device->name));
      addRow("Platform", formatCodeCell(device->platform) + ", " + formatCodeCell(device->platformVersion));
      addRow("Driver version", formatCodeCell(device->driverVersion));
      addRow("OpenCL loader", formatRedactedCell(device->loader));
    }
    for (const auto& [name, version] : tools)
      addRow(name.empty() ? "Compiler version" : "Version of " + formatCodeCell(name), formatRedactedCell(version));
    if (tools.empty() && std::holds_alternative<CommandTarget>(config_.compiler.target.program))
      addRow("Compiler version", "unknown");
    addRow("Operating system", formatCodeCell(getMachine(config_.compiler.target.remoteCommand).operatingSystem));
    std::vector<std::string> assignments;
    for (const auto& [name, value] : variables) assignments.push_back(name + "=" + quoteForShell(value));
    addRow("Environment", assignments.empty() ? "none" : formatCodeCell(joinStrings(assignments)));
    text_ += "\n";
  }

  void addFailureDetails() {
    constexpr size_t maxFrameCount = 24;
    const LaunchTestConfig& launches = config_.launchConfig;
    std::string reference = launches.referenceDescription;
    if (!launches.referenceOptions.empty() && !launches.launchesReloadedBinary)
      reference =
          launches.reference->getDescription() + " under " + joinStrings(redactOptions(launches.referenceOptions));
    if (failure_.kind == OutcomeKind::WrongResult)
      text_ += fmt::format("## Actual and expected results\n\nThe expected results were computed by {}.\n\n",
                           formatCodeSpan(reference));
    if (!failure_.differential.excludedOutputs.empty())
      text_ +=
          fmt::format("Excluded from the comparison: {}.\n\n", formatCodeSpan(failure_.differential.excludedOutputs));
    if (!failure_.output.empty())
      text_ += (failure_.kind == OutcomeKind::WrongResult ? "" : "## Output\n\n") + formatCodeBlock(failure_.output);
    std::vector<std::string> frames;
    for (const StackFrame& frame : reductionResult_.device ? failure_.stack : StackTrace{})
      if (frames.size() < maxFrameCount && !frame.location.starts_with("clreduce"))
        frames.push_back(fmt::format("{} {:.160}", frame.location, frame.symbol));
    if (!frames.empty())
      text_ += (failure_.kind == OutcomeKind::Hang ? "## Backtrace at the timeout\n\n" : "## Backtrace\n\n") +
               formatCodeBlock(joinStrings(frames, "\n"));
  }

  void addValiditySection(const ValidationResult& validation, const std::vector<std::string>& remarks) {
    text_ += "## Validity\n\n";
    const Language& language = reductionResult_.bestTestCase.getLanguage();
    const std::string validator = language.describeValidator();
    const std::string& subject = language.programNoun;
    if (validation.isErrorFree())
      text_ += fmt::format("{} accepts the {}.", validator, subject);
    else
      text_ += validation.isParsed ? fmt::format("{} rejects the {}: {}.", validator, subject,
                                                 formatCodeSpan(redactor_.redactMessage(validation.firstError)))
                                   : fmt::format("{} crashes or hangs on the {} too.", validator, subject);
    if (failure_.stage == Stage::Run)
      text_ +=
          config_.launchConfig.ubChecker
              ? fmt::format(
                    " Oclgrind, without optimisation, finds no invalid access, race, uninitialised value or "
                    "divergent barrier in {}. No division by zero, signed overflow, missing return value, conversion "
                    "out of range or `restrict` aliasing violation occurs in that launch.",
                    failure_.differential.isPartiallyChecked
                        ? "one small work-group of this kernel; checking the full launch timed out"
                        : "this launch")
              : " **It was not checked for undefined behaviour.**";
    text_ += "\n\n";
    if (!remarks.empty()) text_ += "Possible violations of the OpenCL C specification:\n\n";
    for (const std::string& remark : remarks)
      text_ += fmt::format("- {}\n{}", formatCodeSpan(redactor_.redactMessage(remark)),
                           &remark == &remarks.back() ? "\n" : "");
  }

  void addDumpsAndBuildIds(const CompilerDumps& dumps) {
    std::vector<std::string> names;
    for (const SourceFile& file : dumps.files) names.push_back(formatCodeSpan(file.name));
    if (!dumps.failingCommand.empty())
      text_ += "## LLVM IR\n\n`kernel.ll` is attached. This command reproduces the failure on that file:\n\n" +
               formatCodeBlock(dumps.failingCommand, "sh");
    else if (!names.empty())
      text_ +=
          fmt::format("## Driver dumps\n\nAttached: {}, generated with {}. Bitcode was disassembled with LLVM {}.\n\n",
                      joinStrings(names, ", "), formatCodeSpan(dumps.dumpVariables), FrontendClient::getClangVersion());
    if (!reductionResult_.device) return;
    // Only compiler libraries and libraries in the backtrace are listed. The others belong to the system or the user.
    static const boost::regex compilerLibraryPattern("LLVM|clang|ocl|OpenCL|nvidia|igc|igd|comgr|SPIRV",
                                                     boost::regex::icase);
    std::vector<std::string> buildIdLines;
    for (const auto& [library, id] : reductionResult_.device->buildIds)
      if (boost::regex_search(library, compilerLibraryPattern) ||
          std::ranges::any_of(failure_.stack,
                              [&](const StackFrame& frame) { return frame.location.starts_with(library + "+"); }))
        buildIdLines.push_back(fmt::format("{} {}", id, library));
    if (!buildIdLines.empty()) text_ += "## Build IDs\n\n" + formatCodeBlock(joinStrings(buildIdLines, "\n"));
  }

  void addReproductionMatrix(const ReproductionMatrix& matrix) {
    if (!matrix.driverVersions.empty())
      text_ += "## Versions of this driver\n\n| Version | Original program | Reduced kernel |\n|---|---|---|\n";
    for (const auto& version : matrix.driverVersions)
      text_ += fmt::format("| {} | {} | {} |\n{}", formatCodeCell(version.name), version.originalStatus,
                           version.reducedStatus, &version == &matrix.driverVersions.back() ? "\n" : "");
    if (matrix.otherCompilers.empty()) return;
    text_ += "## Results with other compilers and options\n\n| Compiler | Result |\n|---|---|\n";
    for (const auto& [compilerName, executionResult] : matrix.otherCompilers) {
      const std::string description = describeRunOutcome(
          redactor_.redactExecutionResult(executionResult, reductionResult_.bestTestCase.getMainSource()),
          config_.launchConfig.comparesResults);
      text_ += fmt::format("| {} | {} |\n", formatCodeCell(compilerName),
                           formatCodeCell(redactor_.redactMessage(description)));
    }
    text_ += "\n";
  }

  void addReproducer(const Reproducer& reproducer, const std::string& reproducerStatus) {
    const bool isHostProgram = reproducer.kind == Reproducer::Kind::HostProgram;
    text_ += "## To reproduce\n\n" +
             formatCodeBlock(isHostProgram ? "cc repro.c -lOpenCL -o repro && ./repro" : reproducer.file.text, "sh");
    text_ += fmt::format("On the reporter's machine, with the environment above, {}.\n", reproducerStatus);
  }

  const std::string& getText() const { return text_; }

private:
  std::string_view getFailingCall() const { return stageApiCalls.at(static_cast<size_t>(failure_.stage)); }

  const TestConfig& config_;
  Redactor& redactor_;
  const ReductionResult& reductionResult_;
  const ExecutionResult& failure_;
  std::string text_;
};

} // namespace

std::string renderReportPage(const ReportContext& context, const ReportContents& contents, Redactor& redactor) {
  ReportPageWriter page(context.testRunner.config, redactor, context.result, contents.failure);
  page.addTestCase(contents.testCaseFiles);
  page.addSummaryTable(contents.matrix, contents.variables, contents.toolVersions);
  page.addFailureDetails();
  page.addValiditySection(contents.validation, contents.conformanceWarnings);
  page.addReproductionMatrix(contents.matrix);
  page.addDumpsAndBuildIds(contents.dumps);
  if (contents.reproducer) page.addReproducer(*contents.reproducer, contents.reproducerStatus);
  return replaceInvalidUtf8(page.getText());
}

} // namespace clreduce
