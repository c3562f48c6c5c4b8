#pragma once
// Fixtures for the C++ tests: fault-injecting OpenCL drivers, and a temporary working directory in which to run
// clreduce.

#include "common/files.h"
#include "common/string_utils.h"
#include "passes/frontend/frontend_pool.h"
#include "test/support/catch.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

namespace clreduce::test {

using Json = nlohmann::json;

inline const fs::path examplesDirectory = SOURCE_DIR "/examples";

/// Returns the tokens of `source` separated by single spaces, so that comparisons ignore formatting.
std::string normalizeTokenSpacing(const std::string& source);

/// Returns the frontend processes of the tests that have no scheduler.
FrontendPool& getTestFrontendPool();

/// Sets the environment variable `name` to `value`, and restores its previous state on destruction.
class ScopedEnvironmentVariable {
public:
  ScopedEnvironmentVariable(std::string name, const std::string& value);
  ScopedEnvironmentVariable(const ScopedEnvironmentVariable&) = delete;
  ScopedEnvironmentVariable& operator=(const ScopedEnvironmentVariable&) = delete;
  ~ScopedEnvironmentVariable();

private:
  std::string name_;
  std::optional<std::string> previousValue_;
};

/// Makes the fault-injecting driver the only OpenCL platform. `rules` is a JSON array; see test/icd/faults.h.
struct FaultyDriver {
  explicit FaultyDriver(const std::string& rules) : faultRulesVariable("CLREDUCE_TEST_FAULTS", rules) {}

  ScopedEnvironmentVariable faultRulesVariable;
  ScopedEnvironmentVariable icdVendorsVariable{"OCL_ICD_VENDORS", TEST_ICD};
};

/// Like FaultyDriver, but selects the Oclgrind-based driver, which also executes kernels. Its compiler replaces each
/// match of the regular expression `miscompiledPattern` by `0`. The default pattern matches nothing.
struct FaultySimulator {
  explicit FaultySimulator(const std::string& rules, const std::string& miscompiledPattern = "(?!)");
  ScopedEnvironmentVariable faultRulesVariable, miscompiledPatternVariable, oclgrindPathVariable;
  ScopedEnvironmentVariable icdVendorsVariable{"OCL_ICD_VENDORS", TEST_SIMULATOR};
};

/// Tag that selects the overload of runReduction that also writes the report.
struct WithReport {};

/// The exit status and the output of a shell command.
struct ShellResult {
  int exitStatus = 0;
  std::string standardOutput, standardError;
};

/// Creates a temporary directory and makes it the working directory until destruction. Also puts the build directory
/// first in PATH, sets TMPDIR to a subdirectory, and enables Mesa's CPU devices.
class TemporaryWorkingDirectory {
public:
  TemporaryWorkingDirectory();
  TemporaryWorkingDirectory(const TemporaryWorkingDirectory&) = delete;
  TemporaryWorkingDirectory& operator=(const TemporaryWorkingDirectory&) = delete;
  ~TemporaryWorkingDirectory();

  /// Runs `command` with sh and an empty stdin. Returns its exit status and output.
  ShellResult runShell(const std::string& command) const;
  /// Writes `source` to k.cl, runs `clreduce k.cl -o out --force` with `arguments`, and requires exit status 0.
  /// Returns the output of the command.
  ShellResult runReduction(const std::string& source, const std::string& arguments, WithReport /*tag*/) const;
  /// Reduces `source` like the overload above, with `--no-report` appended to `arguments`.
  ShellResult runReduction(const std::string& source, const std::string& arguments = "") const {
    return runReduction(source, arguments + " --no-report", {});
  }
  /// Runs clreduce on `source` with `arguments`, and checks that it exits with `expectedStatus` without creating an
  /// output directory. Returns its stderr.
  std::string expectRejection(int expectedStatus, const std::string& source, const std::string& arguments = "") const;
  /// Writes an executable sh script that consists of `body` to the relative path `name`.
  void writeScript(const std::string& name, const std::string& body) const;

  /// Returns out/reduced.cl with normalized token spacing.
  std::string readReducedSource() const { return normalizeTokenSpacing(readFile(directory / "out/reduced.cl")); }
  /// Returns the parsed out/result.json.
  Json readResultJson() const { return Json::parse(readFile(directory / "out/result.json")); }
  /// Returns the names of the other processes whose working directory is in `directory`. Waits up to 10 s for them
  /// to exit.
  std::vector<std::string> findLeakedProcesses() const;

  const fs::path directory = createTemporaryDirectory();

private:
  fs::path previousDirectory_ = fs::current_path();
  ScopedEnvironmentVariable pathVariable_, tmpdirVariable_, enableRusticlVariable_{"RUSTICL_ENABLE", "llvmpipe"},
      enableCloverVariable_{"LP_CL", "1"};
};

/// Returns a program with two kernels and a helper function, whose loop body contains the statement `trigger`.
std::string makeProgramWithStatement(const std::string& trigger);

} // namespace clreduce::test
