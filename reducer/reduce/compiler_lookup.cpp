#include "reducer/reduce/compiler_lookup.h"

#include "common/error.h"
#include "oracle/client/connection.h"
#include "oracle/command_line.h"
#include "oracle/includes.h"
#include "passes/frontend/language.h"
#include "reducer/interestingness/criterion.h"

#include <unistd.h>

namespace clreduce {

namespace {

Target resolveDeviceTarget(const std::string& name, const Target& baseTarget) {
  // A lookup by name avoids loading every driver.
  const auto knownTarget = findTargetByName(name, baseTarget.remoteCommand);
  return knownTarget ? baseTarget.cloneWithProgram(*knownTarget)
                     : DeviceList::discoverDevices(baseTarget).findDevice(name).target;
}

} // namespace

Target resolveCompilerTarget(const Settings& settings, const Input& input) {
  if (!settings.usesCommandOrScript()) return resolveDeviceTarget(settings.device, settings.createTarget());
  const bool isRemote = !settings.oracleCommand.empty();
  if (!settings.command.empty()) {
    if (!settings.command.contains("{}"))
      throw Error(ExitCode::UsageError,
                  "--command requires {{}} as a placeholder for the file, as in: --command '{} {{}}'",
                  settings.command);
    if (isRemote && getMachine(settings.oracleCommand).isWindows)
      throw Error(ExitCode::UsageError,
                  "--command requires sh, which the Windows machine of --oracle lacks. Use --device instead");
    Target target = settings.createTarget(
        CommandTarget{isRemote ? settings.command : makePathsAbsolute(settings.command, fs::current_path())});
    if (settings.outputPattern.empty())
      target.variables["LLVM_DISABLE_SYMBOLIZATION"] = "1"; // Symbolization is slower than most compiles.
    return target;
  }
  if (isRemote)
    throw Error(ExitCode::UsageError, "a script can only run on the local machine. Omit --oracle, or use --command");
  const auto& [script, fileName] = settings.script;
  if (!fs::is_regular_file(script))
    throw Error(ExitCode::OracleUnavailable, "the script {} does not exist. Check the path", script);
  if (access(script.c_str(), X_OK) != 0)
    throw Error(ExitCode::OracleUnavailable, "{0} is not executable. Run: chmod +x {0}", script);
  const fs::path inputDirectory = fs::absolute(input.name).parent_path().lexically_normal();
  auto auxiliaryFiles = findScriptInputFiles(readFile(script), fs::absolute(script).parent_path());
  auxiliaryFiles.merge(findScriptInputFiles(readFile(script), inputDirectory));
  for (const auto& [path, text] : findIncludedFiles({input.testCase.getMainSource()}, {}, inputDirectory))
    if (const std::string name = path.lexically_normal().lexically_relative(inputDirectory); !name.starts_with(".."))
      auxiliaryFiles.emplace(name, path);
  auxiliaryFiles.erase(fileName);
  return {ScriptTarget{fs::absolute(script), fileName, auxiliaryFiles}, settings.driverEnvironment,
          settings.usesSandbox && settings.sandboxesScript};
}

ExecutionResult CompilerLookup::requireExecutionResult(ExecutionResult result, Compiler& compiler,
                                                       const std::string& name) const {
  if (!result.devices.empty()) compiler.device = result.devices.front();
  if (result.kind != OutcomeKind::InfrastructureError) return result;
  if (compiler.device && !input_.testCase.getLanguage().isSupportedBy(*compiler.device))
    throw Error(
        ExitCode::OracleUnavailable,
        "{} does not support SPIR-V. Specify a different device with --device, or an offline compiler with --command",
        compiler.getDescription());
  if (!compiler.device && compiler.target.getDevice() != nullptr)
    DeviceList::discoverDevices(compiler.target, {name}).findDevice(name);
  throw Error(ExitCode::OracleUnavailable,
              "{} produces no result: it does not start, has incorrect arguments, is killed, or exceeds the output "
              "limit. Check that it works outside clreduce{}.\n{}",
              compiler.getDescription(), settings_.usesSandbox ? ", or try --no-sandbox" : "",
              formatOutputExcerpt(result.output));
}

Compiler CompilerLookup::queryCompiler(const std::string& device, bool isLocal) const {
  const Target baseTarget = isLocal && !settings_.oracleCommand.empty() ? Target{.isSandboxed = settings_.usesSandbox}
                                                                        : settings_.createTarget();
  const bool isCompilerUnderTest = device == settings_.device && !settings_.usesCommandOrScript() &&
                                   baseTarget.remoteCommand == settings_.oracleCommand;
  Compiler compiler{isCompilerUnderTest ? compilerUnderTest_ : resolveDeviceTarget(device, baseTarget)};
  Job healthCheck = createHealthCheckJob(Stage::Build);
  healthCheck.processMode = ProcessMode::Reused;
  requireExecutionResult(executor_.executeCached(compiler.target, healthCheck), compiler, device);
  return compiler;
}

} // namespace clreduce
