// Differential testing of a workaround: compares the patched kernel on the device with the original on the reference.
#pragma once

#include "passes/frontend/frontend_client.h"
#include "reducer/input/input.h"
#include "reducer/interestingness/test_runner.h"

namespace clreduce {

/// The outcome of one launch of a patched kernel.
struct LaunchComparison {
  enum class Result : uint8_t { Agrees, Differs, NotCompared };

  Result result = Result::NotCompared;
  /// A description of the difference, or the reason that the results were not compared.
  std::string description{};
};

/// The origin of a launch, which determines its timeouts.
enum class LaunchSource : uint8_t {
  /// The launch is derived from the kernel's signature. It may be invalid, and uses short timeouts.
  Derived,
  Optional,     ///< The launch is captured from a program that shows no failure. It uses short timeouts.
  UserProvided, ///< The launch is specified by the user, or captured from a failing program.
};

/// Runs patched kernels on the device, and compares their results with those of the originals on the reference.
class LaunchComparator {
public:
  /// `exampleCase` is a test case with a launch, for calibration. Throws if `settings` do not allow launches or no
  /// reference is available.
  LaunchComparator(Settings settings, const TestCase& exampleCase, LaunchSource launchSource, FrontendClient& frontend,
                   Executor& executor);

  /// Runs `patched` on the device and `original` on the reference, and returns the comparison. Both must have the same
  /// launch. `sourceName` is the file name to use in the description.
  LaunchComparison compareLaunch(const TestCase& original, const TestCase& patched, const std::string& sourceName);

private:
  ExecutionResult runPatchedKernel(const TestCase& original, const TestCase& patched);

  LaunchSource launchSource_;
  FrontendClient& frontend_;
  std::optional<TestRunner> testRunner_;
};

/// Returns `testCase` with its launch replaced by the launch of `launchCase`.
TestCase replaceLaunch(const TestCase& testCase, const TestCase& launchCase);

} // namespace clreduce
