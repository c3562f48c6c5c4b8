#include "reducer/report/dumps.h"

#include "common/shell_words.h"
#include "oracle/signature/log.h"

#include <boost/regex.hpp>

namespace clreduce {
namespace {

/// A minimal kernel compiles within this timeout, and a hanging compile has written its dump by then. A higher value
/// delays the report for a hang, and a lower value may lose the dump.
constexpr double dumpTimeoutSeconds = 4;

/// Runs `job` with the vendor's dump variables added to `environment`, and returns the text files that the driver
/// wrote.
CompilerDumps collectDriverDumps(const ReportContext& context, Job job, const MinimizedEnvironment& environment,
                                 Redactor& redactor) {
  const TestRunner& testRunner = context.testRunner;
  const auto& [variables, failure] = environment;
  Target target = testRunner.config.compiler.target;
  const Vendor* vendor = &findVendorByLibrary(target.getDevice()->driver);
  if (vendor->libraryPrefix.empty() &&
      testRunner.config.compiler.device) // On Windows the library is usually the ICD loader.
    vendor = &findVendorByPlatform(testRunner.config.compiler.device->platform);
  CompilerDumps dumps{.files = {}, .dumpVariables = std::string(vendor->dumpSettings), .failingCommand = ""};
  target.variables = variables;
  for (const std::string& assignment : splitString(dumps.dumpVariables, " ")) {
    std::string& value = target.variables[assignment.substr(0, assignment.find('='))];
    value += (value.empty() ? "" : " ") + assignment.substr(assignment.find('=') + 1);
  }
  if (dumps.dumpVariables.empty()) return dumps;
  job.returnsFiles = true;
  ExecutionResult run = testRunner.executor.execute(target, job);
  if (run.output.size() > 2 * failure.output.size() + 200) run.files.push_back({"log.txt", run.output});
  for (auto& [name, text] : run.files) {
    if (text.starts_with("BC\xC0\xDE")) {
      text = context.frontend.sendRequest(TestCase(), DisassembleBitcodeRequest{text}).value_or("");
      name = fs::path(name).replace_extension(".ll");
    }
    const bool isSource = name.ends_with(".cl") || name.ends_with(".h") || name.starts_with("tempfile") ||
                          std::ranges::count(job.headers, text, &SourceFile::text) > 0;
    if (!text.empty() && !isSource && !text.contains('\0') &&
        std::ranges::count(dumps.files, "dump/" + name, &SourceFile::name) == 0)
      dumps.files.push_back(
          {"dump/" + name, name.ends_with(".ll") ? redactor.redactIr(text) : redactor.redactMessage(text)});
  }
  return dumps;
}

/// Returns the last LLVM pass that `log` names, or an empty string.
std::string findFailingPass(const std::string& log) {
  static const boost::regex runningPassPattern(R"(Running pass ['"]([^'"\n]+))");
  const std::vector<std::string> passes(boost::sregex_token_iterator(log.begin(), log.end(), runningPassPattern, 1),
                                        {});
  return passes.empty() ? "" : passes.back();
}

/// Returns the error message and the failing pass in `log`, normalized so that Clang, `opt` and `llc` compare equal.
std::string extractLlvmSymptom(const std::string& log) {
  static const boost::regex variablePartPattern(R"(^.*?(?:ERROR|backend): |0x\w+|\bt?\d+\b)");
  return boost::regex_replace(findAssertionMessage(log).value_or(findFatalErrorMessage(log).value_or("")),
                              variablePartPattern, "") +
         findFailingPass(log);
}

/// If `commandLine` runs Clang, returns LLVM IR on which `opt` or `llc` reproduces `failure`. Otherwise, or if no such
/// IR is found, returns an empty result.
CompilerDumps collectClangDumps(TestRunner& testRunner, const std::string& commandLine, const Job& job,
                                const ExecutionResult& failure, Redactor& redactor) {
  static const boost::regex clangPattern(R"(([^\s'";&|]*/)?clang(-\d+)?(?=['"]?\s))");
  static const boost::regex optimizationLevelPattern(R"(.*\s(-O[0-3])\b)");
  static const boost::regex cpuPattern(R"(\s-m(?:cpu|arch)=([\w.-]+))");
  boost::smatch clangMatch;
  boost::smatch optionMatch;
  if (!boost::regex_search(commandLine, clangMatch, clangPattern)) return {};
  const std::string commandWithOptions = commandLine + " " + joinStrings(job.options);
  const std::string optimizationLevel =
      boost::regex_search(commandWithOptions, optionMatch, optimizationLevelPattern) ? optionMatch.str(1) : "-O2";
  const std::string cpuOption =
      boost::regex_search(commandWithOptions, optionMatch, cpuPattern) ? " -mcpu=" + optionMatch.str(1) : "";
  const std::string pass = findFailingPass(failure.output);
  // A strategy makes Clang emit IR at one pipeline stage, and resumes compilation from that stage with a tool.
  struct Strategy {
    std::string clangFlags, irFileName, tool, toolArguments;
  };
  const std::array<Strategy, 3> strategies{{{"", "after.ll", "llc", optimizationLevel + cpuOption},
                                            {"-mllvm -print-on-crash-path=before.ll -mllvm -print-module-scope",
                                             "before.ll", "opt", "-passes=" + quoteForShell(pass)},
                                            {"-Xclang -disable-llvm-passes", "after.ll", "opt", optimizationLevel}}};
  for (const auto& [flags, irFileName, program, arguments] : strategies) {
    Job emitJob = job;
    emitJob.returnsFiles = true;
    for (const std::string& flag : splitString("-S -emit-llvm -o after.ll " + flags, " "))
      emitJob.options.push_back(flag);
    Target target = testRunner.config.compiler.target;
    for (auto& [name, text] : testRunner.executor.execute(target, emitJob).files) {
      if (name != irFileName) continue;
      if (text.starts_with("***")) text.erase(0, text.find("; ModuleID"));
      text = redactor.redactIr(text); // Redact first, so that the verified file is identical to the file in the report.
      const std::string toolCommand = fmt::format("{}{} {}", program, clangMatch.str(2), arguments);
      target.program = CommandTarget{
          fmt::format("cp {{}} kernel.ll && {}{} kernel.ll -o /dev/null", clangMatch.str(1), toolCommand)};
      const ExecutionResult run = testRunner.executor.execute(target, {.source = text, .limits = job.limits});
      if (run.isFailure() && extractLlvmSymptom(run.output) == extractLlvmSymptom(failure.output) &&
          !extractLlvmSymptom(run.output).empty())
        return {{{"kernel.ll", text}}, "", toolCommand + " kernel.ll -o /dev/null"};
    }
  }
  return {};
}

} // namespace

CompilerDumps collectDumps(const ReportContext& context, const MinimizedEnvironment& environment, Redactor& redactor) {
  TestRunner& testRunner = context.testRunner;
  const ExecutionResult& failure = environment.failure;
  const Target& target = testRunner.config.compiler.target;
  Job job = context.frontend.createJob(context.result.bestTestCase,
                                       failure.stage == Stage::Run ? Stage::Kernels : failure.stage);
  job.limits = {std::min(dumpTimeoutSeconds, testRunner.config.userLimits.timeoutSeconds),
                testRunner.config.userLimits.memoryBytes};
  if (target.getDevice() != nullptr) return collectDriverDumps(context, job, environment, redactor);
  const auto* command = std::get_if<CommandTarget>(&target.program);
  return command != nullptr && !testRunner.config.failureModel->dependsOnResourceLimit()
             ? collectClangDumps(testRunner, command->command, job, failure, redactor)
             : CompilerDumps{};
}

} // namespace clreduce
