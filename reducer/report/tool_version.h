// Determines the versions of the offline compilers that `--command` runs.
#pragma once

#include "reducer/interestingness/test_runner.h"

namespace clreduce {

/// The version of one program that `--command` runs.
struct ToolVersion {
  std::string name;    ///< The file name of a known compiler, or an empty string for any other program.
  std::string version; ///< The line of the program's output that contains the version number.
};

/// Returns true if `fileName` names a publicly known compiler or assembler, such as `clang-19`.
bool isKnownCompiler(const std::string& fileName);

/// Returns the version of each compiler that the command of `target` runs, directly or through a wrapper script. Runs
/// the queries on `executor`, and omits compilers that print no version. Returns an empty list if `target` is not a
/// command.
std::vector<ToolVersion> queryToolVersions(Executor& executor, Target target);

} // namespace clreduce
