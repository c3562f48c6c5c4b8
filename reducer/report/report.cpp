#include "reducer/report/report.h"

#include "common/build_options.h"
#include "oracle/command_line.h"
#include "reducer/report/markdown.h"
#include "reducer/report/privacy.h"
#include "reducer/report/private_data.h"
#include "reducer/report/report_page.h"
#include "reducer/report/reproducer_verification.h"
#include "reducer/store/reduction_store.h"

namespace clreduce {
namespace {

/// Returns the part of a compiler's `output` that report.md shows.
std::string truncateOutput(const std::string& output) {
  constexpr size_t maxLineCount = 40;
  constexpr size_t maxLineLength = 400;
  std::vector<std::string> lines = splitString(output, "\r\n");
  lines.resize(std::min(lines.size(), maxLineCount));
  for (std::string& line : lines) line.resize(std::min(line.size(), maxLineLength));
  return joinStrings(lines, "\n");
}

/// The build of the reduced test case from only the files of the report.
struct ReportedBuild {
  Job job;
  std::vector<SourceFile>
      omittedHeaders; ///< The user's headers that were not reduced, which the report must not contain.
};

ReportedBuild createReportedBuild(const ReportContext& context) {
  const TestCase& reducedCase = context.result.bestTestCase;
  Job job = context.frontend.createJob(reducedCase, context.result.failure.stage);
  std::vector<SourceFile> omittedHeaders = std::exchange(job.headers, reducedCase.getHeaders());
  std::erase_if(omittedHeaders, [&](const SourceFile& header) { return std::ranges::contains(job.headers, header); });
  job.options = splitOptions(formatBuildOptions(reducedCase));
  if (job.linkOptions) job.linkOptions = redactOptionText(*job.linkOptions);
  job.launchesReloadedProgram = context.testRunner.config.launchConfig.launchesReloadedBinary;
  return {std::move(job), std::move(omittedHeaders)};
}

/// Returns the files of the reduced test case of `context`, with the redacted link options of `job`.
std::vector<SourceFile> getReportedFiles(const ReportContext& context, const Job& job) {
  const TestCase& reducedCase = context.result.bestTestCase;
  auto files = getTestCaseFiles(reducedCase, "kernel", formatLaunchFile(context.frontend, reducedCase, "kernel.cl"));
  for (SourceFile& file : files)
    if (job.linkOptions && file.name == "kernel.link") file.text = *job.linkOptions + "\n";
  return files;
}

/// Returns the reproducer that runs `job` until `failure`, or `std::nullopt` for an interestingness script.
std::optional<Reproducer> generateReproducer(const ReportContext& context, Job job, const ExecutionResult& failure) {
  if (!context.testRunner.config.compiler.target.isCompiler()) return std::nullopt;
  if (!context.result.device)
    return generateShellReproducer(job, makePathsAbsolute(context.settings.command, fs::current_path()));
  job.options = redactOptions(job.options);
  return generateHostProgram(job, *context.result.device, failure);
}

/// Fills the members of `contents` that depend on the minimized driver variables: the failure, the variables, the
/// reproducer with its status, and the dumps.
void measureInMinimalEnvironment(const ReportContext& context, const Job& job, Redactor& redactor,
                                 ReportContents& contents) {
  const MinimizedEnvironment environment = minimizeDriverVariables(context);
  auto dumps = startTask([&] { return collectDumps(context, environment, redactor); });
  contents.variables = environment.variables;
  contents.reproducer = generateReproducer(context, job, environment.failure);
  contents.reproducerStatus = "no reproducer is generated for an interestingness script";
  if (contents.reproducer) {
    ReproducerVerification verification =
        verifyReproducer(context.testRunner, *contents.reproducer, environment.failure, environment.variables);
    contents.reproducerStatus = verification.describeResult(contents.reproducer->file.name);
    contents.variables.merge(verification.loaderVariables);
  }
  contents.dumps = dumps.takeResult();

  std::erase_if(contents.variables, [](const auto& variable) { return isDeviceSelectorVariable(variable.first); });
  for (auto& [name, value] : contents.variables) value = redactor.redactVariable(value);
  contents.failure = environment.failure;
  // The output of an interestingness script is private.
  if (!context.testRunner.config.compiler.target.isCompiler()) contents.failure.output.clear();
  contents.failure = redactor.redactExecutionResult(contents.failure, job.source);
  contents.failure.output = truncateOutput(contents.failure.output);
}

/// Adds to `privateData` the user's data in `contents` and `job`, except for the reduced test case.
void addPrivateContents(const ReportContext& context, const ReportContents& contents, const Job& job,
                        PrivateDataCollector& privateData) {
  const TestCase& reducedCase = context.result.bestTestCase;
  const LaunchTestConfig& launchConfig = context.testRunner.config.launchConfig;
  privateData.addOptions(redactOptions(reducedCase.getOptions()));
  privateData.addOptions(redactOptions(splitOptions(reducedCase.getLinkOptions().value_or(""))));
  if (contents.failure.kind == OutcomeKind::WrongResult && !launchConfig.launchesReloadedBinary)
    privateData.addOptions(redactOptions(launchConfig.referenceOptions));
  for (const auto& [name, value] : contents.variables)
    if (value.starts_with('-')) privateData.addOptions(splitOptionsLeniently(value));
  if (job.launch) privateData.addLaunch(*job.launch);
  const bool hasShellScript = contents.reproducer && contents.reproducer->kind == Reproducer::Kind::ShellScript;
  if (hasShellScript) privateData.addCommand(contents.reproducer->command);
  privateData.addCompilerOutput(contents.failure.output + "\n" + contents.failure.signature);
  for (const SourceFile& dump : contents.dumps.files) privateData.addDump(dump);
  if (hasShellScript)
    for (const std::string& name : contents.reproducer->toolNames) privateData.addEntry("file name", name);
}

/// Returns the conformance warnings of `testCase` as messages, or one message that says that the check failed.
std::vector<std::string> describeConformanceWarnings(FrontendClient& frontend, const TestCase& testCase) {
  const auto warnings = frontend.sendRequest(testCase, ConformanceWarningsRequest{});
  if (!warnings) return {"the check for non-conforming constructs crashed or timed out"};
  return *warnings | std::views::transform(&ConformanceWarning::message) | std::ranges::to<std::vector>();
}

} // namespace

Report buildReport(const ReportContext& context) {
  const TestCase& reducedCase = context.result.bestTestCase;
  const TestRunner& testRunner = context.testRunner;
  const ReportedBuild build = createReportedBuild(context);
  Redactor redactor(context.settings, context.input);
  ReportContents contents;
  auto environmentSections = startTask([&] { measureInMinimalEnvironment(context, build.job, redactor, contents); });
  auto matrix = startTask([&] { return runReproductionMatrix(context); });
  auto toolVersions =
      startTask([&] { return queryToolVersions(testRunner.executor, testRunner.config.compiler.target); });

  contents.testCaseFiles = getReportedFiles(context, build.job);
  contents.validation = context.frontend.validate(reducedCase);
  if (contents.validation.isParsed)
    contents.conformanceWarnings = describeConformanceWarnings(context.frontend, reducedCase);
  PrivateDataCollector privateData(context.settings, context.input, build.omittedHeaders);
  privateData.addTestCase(context.frontend, reducedCase, contents.validation);
  environmentSections.waitForResult();
  contents.matrix = matrix.takeResult();
  contents.toolVersions = toolVersions.takeResult();

  Report report{contents.testCaseFiles, contents.reproducerStatus, {}};
  for (const auto& [name, text] : contents.dumps.files) report.files.push_back({name, replaceInvalidUtf8(text)});
  if (contents.reproducer) report.files.push_back(contents.reproducer->file);
  report.files.push_back({"report.md", renderReportPage(context, contents, redactor)});
  addPrivateContents(context, contents, build.job, privateData);
  for (const std::string& name : redactor.getRetainedFileNames()) privateData.addEntry("file name", name);
  report.privateData = privateData.getEntries();
  return report;
}

} // namespace clreduce
