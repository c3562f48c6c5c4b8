// Generates repro.sh, the reproducer for an offline compiler.
#include "common/shell_words.h"
#include "oracle/command_line.h"
#include "reducer/report/privacy.h"
#include "reducer/report/reproducer.h"
#include "reducer/report/tool_version.h"

#include <boost/algorithm/string/replace.hpp>
#include <unistd.h>

namespace clreduce {
namespace {

/// Returns a shell command that creates the file `name` with the contents `text`.
std::string generateFileCreationCommand(const std::string& name, const std::string& text) {
  if (isSpirv(text)) {
    std::string escaped;
    for (const char character : text) escaped += fmt::format("\\{:o}", static_cast<unsigned char>(character));
    return fmt::format("printf '{}' >{}\n", escaped, name);
  }
  std::string delimiter = "END";
  while (text.contains(delimiter)) delimiter += "_";
  const std::string directory = fs::path(name).parent_path();
  return fmt::format("{0}cat >{1} <<'{2}'\n{3}{4}{2}\n",
                     directory.empty() ? "" : "mkdir -p " + quoteForShell(directory) + "\n", quoteForShell(name),
                     delimiter, text, text.ends_with('\n') ? "" : "\n");
}

} // namespace

Reproducer generateShellReproducer(const Job& job, const std::string& command) {
  std::string script = "#!/bin/sh\n";
  Environment pathVariables;
  std::vector<std::string> toolNames;
  const auto declarePathVariable = [&](const fs::path& path) {
    const std::string variable = fmt::format("FILE_{}", pathVariables.size() + 1);
    const char* home = std::getenv("HOME");
    const bool isInHome = home != nullptr && (path.native().starts_with('~') || path.native().starts_with('$'));
    const fs::path resolvedPath = pathVariables[variable] =
        isInHome ? home + path.string().substr(path.string().find('/')) : path.string();
    // The name of an ELF executable is retained, because the vendor may have the same program. The name of a script or
    // of any other file is private.
    std::error_code error;
    const bool isKnown = isKnownCompiler(path.filename());
    const bool isTool =
        isKnown || (fs::is_regular_file(resolvedPath, error) && access(resolvedPath.c_str(), R_OK | X_OK) == 0 &&
                    readFile(resolvedPath, 4).starts_with("\177ELF"));
    if (isTool && !isKnown) toolNames.push_back(path.filename());
    script += fmt::format("[ -n \"${0}\" ] || {0}={1} # set this variable to the file's absolute path\n", variable,
                          isTool ? quoteForShell(path.filename().string()) : "file");
    return variable;
  };
  std::string commandLine = replacePathsByVariables(buildShellCommand(command), declarePathVariable);
  std::string options;
  const std::vector<size_t> pathOffsets = findPathOffsets(job.options);
  for (size_t index = 0; index < job.options.size(); ++index) {
    const std::string option = unquoteWord(job.options[index]);
    const size_t pathOffset = pathOffsets[index];
    options += " " + (pathOffset == 0 ? "" : quoteForShell(option.substr(0, pathOffset))) +
               (pathOffset == std::string::npos ? "" : "\"$" + declarePathVariable(option.substr(pathOffset)) + '"');
  }
  for (const char* file : {"\"$0\"", "${0}"}) boost::replace_all(commandLine, file, getKernelFileName(job.source));
  script += "cd \"$(mktemp -d)\" || exit 2\n" + generateFileCreationCommand(getKernelFileName(job.source), job.source);
  for (const SourceFile& header : job.headers) script += generateFileCreationCommand(header.name, header.text);
  return {Reproducer::Kind::ShellScript,
          {"repro.sh", script + "set --" + options + "\n" + commandLine + "\n"},
          commandLine,
          pathVariables,
          toolNames};
}

} // namespace clreduce
