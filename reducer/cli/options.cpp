// Defines the command line with CLI11, and converts its values to `Settings`.
#include "common/build_options.h"
#include "common/error.h"
#include "common/units.h"
#include "oracle/include_options.h"
#include "reducer/cli/commands.h"

#include <CLI/CLI.hpp>
#include <cereal/types/tuple.hpp>

namespace clreduce {
namespace {

/// The option values that need conversion or validation after CLI11 has parsed them.
struct RawOptionValues {
  std::vector<std::string> options, includes, defines, until, skippedPasses;
  std::string stage, timeout, memory, budget, launchSize = "64M";
  std::vector<uint32_t> global, local;
  bool launches = false;
};

/// An option that may be repeated, with one argument per occurrence.
template <class Value>
/// Adds the option `name` to `app`. It may be repeated, and each occurrence appends one argument to `values`.
CLI::Option* addRepeatableOption(CLI::App& app, const char* name, const char* type, std::vector<Value>& values,
                                 const char* description) {
  return app.add_option(name, values, description)->type_name(type)->allow_extra_args(false);
}

void addOracleOption(CLI::App& app, Settings& settings) {
  app.add_option("--oracle", settings.oracleCommand,
                 "Compile on a remote machine: a shell command that starts clreduce-oracle there")
      ->type_name("'CMD'");
}

void addTargetOptions(CLI::App& app, Settings& settings, RawOptionValues& raw) {
  app.option_defaults()->group("Compiler");
  auto* device =
      addRepeatableOption(app, "--device", "D", settings.batch.devices,
                          "gpu0, cpu0, P:D, part of the device's name, an .icd file or a library (default: the "
                          "first GPU, else the first device)");
  auto* command =
      app.add_option("--command", settings.command, "An offline compiler: a shell command with {} for the source file")
          ->type_name("'CMD {}'");
  app.add_option("--script", settings.script.first, "A C-Reduce interestingness test")
      ->type_name("PATH")
      ->excludes(command->excludes(device), device);
  addOracleOption(app, settings);
  addRepeatableOption(app, "--options", "TEXT", raw.options, "Build options");
  addRepeatableOption(app, "-I", "DIR", raw.includes, "Add an include directory");
  addRepeatableOption(app, "-D", "NAME[=V]", raw.defines, "Define a macro");
  app.add_option("--stage", raw.stage,
                 "The last stage to run: build (or compile and link), binary, kernels, reload (default) or run")
      ->type_name("S");
  app.add_flag_callback(
      "--no-sandbox", [&settings] { settings.usesSandbox = false; },
      "Let the compiler write anywhere and use the network");

  app.option_defaults()->group("Failure criteria");
  addRepeatableOption(app, "--until", "KIND", raw.until,
                      "segv, abort, crash, exit, hang, oom, error or wrong, or a comma-separated list (default: the "
                      "input's failure kind)")
      ->delimiter(',');
  app.add_option("--match", settings.outputPattern, "A regular expression that the compiler's output must match")
      ->type_name("REGEX");
  app.add_option("--signature", settings.signature, "The required failure signature (default: the input's signature)")
      ->type_name("TEXT");
  app.add_option("--timeout", raw.timeout, "The time limit of one compile, such as 10s (default: 120s)")
      ->type_name("T");
  app.add_option("--memory", raw.memory,
                 "The resident memory limit of one compile, such as 1024M (default: a third of available memory)")
      ->type_name("M");
}

void addRunOptions(CLI::App& app, Settings& settings, RawOptionValues& raw) {
  Settings::Run& run = settings.run;
  app.option_defaults()->group("Kernel launch (each implies --stage run)");
  app.add_option("--launch", run.launchFile, "A launch file in Oclgrind's format")->type_name("FILE.sim");
  app.add_option("--kernel", run.kernel, "The kernel to launch")->type_name("NAME");
  addRepeatableOption(app, "--global", "X[,Y[,Z]]", raw.global, "The global size")->delimiter(',');
  app.add_option("--local", raw.local, "The local size; 0 lets the driver choose")
      ->type_name("X[,Y[,Z]]")
      ->delimiter(',')
      ->allow_extra_args(false);
  addRepeatableOption(app, "--arg", "NAME=DATA", run.arguments,
                      "A kernel argument: a list of values, or data in .sim syntax");
  app.add_option("--reference", settings.reference,
                 "The reference device (default: oclgrind), or `source` to test the reloaded binary")
      ->type_name("D");
  app.add_option("--reference-options", settings.referenceOptions,
                 "Extra build options for the reference; without --reference, the tested device is the reference")
      ->type_name("TEXT");
  app.add_option("--tolerance", settings.tolerance,
                 "The relative tolerance for floating-point results (default: measured)")
      ->type_name("X")
      ->check(CLI::NonNegativeNumber.description(""));
  app.add_flag_callback(
      "--no-ub-check", [&settings] { settings.checksUndefinedBehavior = false; },
      "Do not check kernels for undefined behaviour");
}

void addReductionOptions(CLI::App& app, Settings& settings, RawOptionValues& raw) {
  app.option_defaults()->group("Controls");
  addRepeatableOption(app, "--passes-on", "D", settings.controlDevices,
                      "A control device that must still build each candidate");
  addRepeatableOption(app, "--passes-with", "TEXT", settings.controlOptions,
                      "Each candidate must still build with these options added");

  app.option_defaults()->group("Reduction");
  addRepeatableOption(app, "--keep", "NAME", settings.keptDeclarations, "Do not modify this declaration")
      ->delimiter(',');
  app.add_flag_callback(
      "--keep-names", [&settings] { settings.skippedPasses.emplace_back("names"); }, "Do not rename anything");
  app.add_flag("--allow-invalid", settings.allowInvalid, "Accept candidates that Clang rejects");
  addRepeatableOption(app, "--passes", "LIST", settings.passes, "Use only these passes")->delimiter(',');
  addRepeatableOption(app, "--skip-passes", "LIST", raw.skippedPasses, "Disable these passes")->delimiter(',');
  app.add_option("--budget", raw.budget, "The time limit of the entire run, such as 8h (default: none)")
      ->type_name("T");
  app.add_option("-j,--jobs", settings.jobs,
                 "The number of parallel jobs (default: one for each core, if memory allows)")
      ->type_name("N")
      ->check(CLI::Range(1, 256).description(""));
  app.add_option("-o,--output", settings.output, "The output directory (default: NAME.reduced)")->type_name("DIR");
  app.add_flag("--force", settings.force, "Replace an earlier result");
  app.add_flag_callback(
      "--no-report", [&settings] { settings.writesReport = false; }, "Stop once the reduced kernel is confirmed");
  app.add_flag("-v,--verbose", settings.verbose, "Show each candidate's passes and test result");
}

void addCaptureOptions(CLI::App& app, Settings& settings, RawOptionValues& raw) {
  app.add_option("PROGRAM", settings.capture.program, "The program and its arguments, after --")
      ->type_name("")
      ->required();
  app.add_option("-o,--output", settings.output, "The output directory (default: NAME.capture)")->type_name("DIR");
  app.add_flag("--force", settings.force, "Replace an earlier capture");
  app.add_flag("--launches", raw.launches, "Also save each kernel's last launch, with its data");
  app.add_option("--launch-size", raw.launchSize, "The maximum data size of one launch (default: 64M)")->type_name("M");
}

void addBatchOptions(CLI::App& app, Settings::Batch& batch) {
  app.option_defaults()->group("Cluster");
  app.add_option("--slurm", batch.slurm, "Run as Slurm job arrays, with these arguments for sbatch")
      ->type_name("'ARGS'");
  app.add_option("--tasks", batch.taskCount, "The number of tasks in each job array (default: 16)")
      ->type_name("N")
      ->check(CLI::Range(1, 1000).description(""));
  app.add_option("--task", batch.taskStep)->group(""); // This internal option is set in the tasks of a job array.
}

std::set<OutcomeKind> parseFailureKinds(const std::vector<std::string>& names) {
  constexpr auto firstFailureIndex = static_cast<size_t>(OutcomeKind::Segv);
  const auto failureNames = std::span(kindNames).subspan(
      firstFailureIndex, static_cast<size_t>(OutcomeKind::Interesting) - firstFailureIndex);
  std::set<OutcomeKind> kinds;
  for (const std::string& name : names)
    kinds.insert(static_cast<OutcomeKind>(firstFailureIndex + parseOptionChoice(name, failureNames, "--until")));
  if (kinds.contains(OutcomeKind::Crash)) kinds.insert({OutcomeKind::Segv, OutcomeKind::Abort});
  return kinds;
}

std::optional<Range> parseRangeOption(const std::vector<uint32_t>& sizes, std::string_view option) {
  if (sizes.size() > 3)
    throw Error(ExitCode::UsageError, "{} takes at most three sizes, as in 64,64,1, but {} were given", option,
                sizes.size());
  Range range{1, 1, 1};
  std::ranges::copy(sizes, range.begin());
  return sizes.empty() ? std::nullopt : std::optional(sizes.front() == 0 ? Range{} : range);
}

void applyRunOptions(const RawOptionValues& raw, Settings& settings) {
  Settings::Run& run = settings.run;
  run.global = parseRangeOption(raw.global, "--global");
  run.local = parseRangeOption(raw.local, "--local");
  const bool impliesRunStage = !run.launchFile.empty() || !run.kernel.empty() || run.global || run.local ||
                               !run.arguments.empty() || !settings.reference.empty() || settings.referenceOptions ||
                               settings.tolerance || settings.failureKinds.contains(OutcomeKind::WrongResult);
  if (impliesRunStage && !raw.stage.empty() && settings.lastStage != Stage::Run)
    throw Error(ExitCode::UsageError,
                "--stage {} stops before the kernel runs, but other options require the run stage. Omit either --stage "
                "or those options",
                raw.stage);
  if (impliesRunStage) settings.lastStage = Stage::Run;
}

void applyRawOptions(const RawOptionValues& raw, Settings& settings) {
  if (settings.batch.devices.size() > 1 && settings.action != Settings::Action::Batch &&
      settings.action != Settings::Action::Recheck)
    throw Error(ExitCode::UsageError, "only clreduce batch and recheck take more than one --device, but {} were given",
                settings.batch.devices.size());
  settings.hasExplicitDevice = !settings.batch.devices.empty();
  if (settings.hasExplicitDevice) settings.device = settings.batch.devices.front();
  if (!settings.script.first.empty() &&
      (!raw.until.empty() || !settings.outputPattern.empty() || !settings.signature.empty()))
    throw Error(ExitCode::UsageError,
                "--script defines the interestingness test, so omit --until, --match and --signature");
  if (!settings.oracleCommand.empty() && !settings.capture.program.empty())
    throw Error(ExitCode::UsageError,
                "fix runs a program only on the local machine. With --oracle, specify a kernel file or a capture");
  settings.buildOptions = splitOptions(joinStrings(raw.options));
  for (const std::string& directory : raw.includes) settings.buildOptions.push_back(makeIncludeOption(directory));
  for (const std::string& macro : raw.defines) settings.buildOptions.push_back(quoteOption("-D" + macro));
  settings.failureKinds = parseFailureKinds(raw.until);
  std::ranges::copy(raw.skippedPasses, std::back_inserter(settings.skippedPasses));
  settings.getEnabledPasses(); // This call throws for an unknown pass name.
  settings.driverEnvironment = getDriverVariables();
  settings.hasExplicitStage = !raw.stage.empty();
  if (settings.hasExplicitStage)
    settings.lastStage = static_cast<Stage>(parseOptionChoice(raw.stage, stageNames, "--stage"));
  if (!raw.timeout.empty()) settings.timeout = parseSeconds(raw.timeout, "--timeout");
  if (!raw.budget.empty()) settings.budget = parseSeconds(raw.budget, "--budget");
  if (!raw.memory.empty()) settings.memory = parseByteSize(raw.memory, "--memory");
  if (raw.launches) settings.capture.launchBytes = parseByteSize(raw.launchSize, "--launch-size");
  applyRunOptions(raw, settings);
}

/// Returns the arguments in reverse order, as CLI11 requires. Splits `--option=` into the option and an empty value,
/// since CLI11 would otherwise use the next argument as the value.
std::vector<std::string> prepareParserArguments(int argc, const char* const* argv) {
  std::vector<std::string> arguments;
  bool isBeforeSeparator = true;
  for (const std::string_view argument : std::span(argv, static_cast<size_t>(argc)).subspan(1)) {
    isBeforeSeparator = isBeforeSeparator && argument != "--";
    const bool isEmptyValue =
        isBeforeSeparator && argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    arguments.emplace_back(argument.substr(0, argument.size() - (isEmptyValue ? 1 : 0)));
    if (isEmptyValue) arguments.emplace_back();
  }
  return {arguments.rbegin(), arguments.rend()};
}

} // namespace

std::optional<Settings> parseCommandLine(int argc, const char* const* argv) {
  // An empty TMPDIR means the default, as for mktemp. std::filesystem would reject it.
  if (const char* directory = std::getenv("TMPDIR"); directory != nullptr && *directory == '\0') unsetenv("TMPDIR");
  Settings settings;
  RawOptionValues raw;
  CLI::App app("Reduces a kernel that triggers an OpenCL compiler bug to a minimal kernel that fails the same way.",
               "clreduce");
  app.set_version_flag("--version", "clreduce " CLREDUCE_VERSION);
  app.require_subcommand(0, 1);
  const auto addCommand = [&](const char* name, const char* description, Settings::Action action) -> CLI::App& {
    return *app.add_subcommand(name, description)->callback([&settings, action] { settings.action = action; });
  };
  const char* const fileDescription =
      "The OpenCL C source, a SPIR-V module, a .sim file, a capture, or - for standard input";
  CLI::App& check = addCommand("check", "Compile once and print the result", Settings::Action::Check);
  addOracleOption(
      addCommand("devices", "List the devices, with the names that --device takes", Settings::Action::Devices),
      settings);
  addCommand("passes", "List the passes", Settings::Action::Passes);
  addCaptureOptions(
      addCommand("capture", "Run a program and save the OpenCL programs that it builds", Settings::Action::Capture),
      settings, raw);
  CLI::App& batch =
      addCommand("batch", "Group many inputs by failure signature, and reduce them", Settings::Action::Batch);
  CLI::App& recheck = addCommand("recheck", "Report which earlier results still fail", Settings::Action::Recheck);
  CLI::App& fix = addCommand("fix", "Reduce, and find a patch that makes the original or a whole program work",
                             Settings::Action::Fix);
  CLI::App& exec = addCommand("exec", "Run a program with the workarounds that fix has found", Settings::Action::Exec);
  exec.add_option("DIR", settings.input, "The output directory of fix; then -- and the program")
      ->type_name("")
      ->required();
  fix.footer("Instead of FILE: -- PROGRAM and its arguments");
  for (CLI::App* subcommand : {&app, &check, &fix})
    subcommand->add_option("FILE", settings.input, fileDescription)->type_name("");
  batch.add_option("INPUT", settings.batch.inputs, "Files, directories and captures")->type_name("")->required();
  recheck.add_option("DIR", settings.input, "The output directory of a batch or a reduction")
      ->type_name("")
      ->required();
  addRepeatableOption(recheck, "--device", "D", settings.batch.devices,
                      "The device (default: that of each result). Repeat it to compare devices in a table");
  addOracleOption(recheck, settings);
  recheck.add_option("--junit", settings.batch.junit, "The path of the JUnit XML report (default: DIR/recheck.xml)")
      ->type_name("FILE");
  recheck.add_flag_callback(
      "--no-sandbox", [&settings] { settings.usesSandbox = false; },
      "Trust the directory: let its commands and scripts write anywhere and use the network");
  for (CLI::App* subcommand : {&app, &check, &batch, &fix}) {
    addTargetOptions(*subcommand, settings, raw);
    addRunOptions(*subcommand, settings, raw);
    if (subcommand != &check) addReductionOptions(*subcommand, settings, raw);
  }
  addBatchOptions(batch, settings.batch);
  app.footer("Exit status: 0 success, 1 the input does not fail as specified, 2 usage error or unreadable input,\n"
             "3 no usable device or oracle, 4 the time budget expired, 130 interrupted.");
  try {
    // All arguments after `--` belong to the program, even if they look like options.
    const auto* const separator = argc > 1 && (argv[1] == fix.get_name() || argv[1] == exec.get_name())
                                      ? std::find(argv, argv + argc, std::string_view("--"))
                                      : argv + argc;
    if (separator != argv + argc) settings.capture.program.assign(separator + 1, argv + argc);
    app.parse(prepareParserArguments(static_cast<int>(separator - argv), argv));
  } catch (const CLI::Success& success) {
    app.exit(success);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(ExitCode::UsageError, "{}. See clreduce --help", error.what());
  }
  if (settings.action <= Settings::Action::Check && settings.input.empty())
    throw Error(ExitCode::UsageError,
                "no input file. Specify one, for example: clreduce crash.cl --device gpu0. See --help");
  if (settings.action == Settings::Action::Fix && settings.input.empty() == settings.capture.program.empty())
    throw Error(
        ExitCode::UsageError,
        "specify either a kernel file or a program, for example: clreduce fix crash.cl, or: clreduce fix -- ./app");
  if (settings.action == Settings::Action::Exec && settings.capture.program.empty())
    throw Error(ExitCode::UsageError, "specify the program after --, for example: clreduce exec app.fixed -- ./app");
  applyRawOptions(raw, settings);
  settings.batch.commandLine.assign(argv + 1, argv + argc);
  return settings;
}

} // namespace clreduce
