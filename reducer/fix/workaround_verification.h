// Verifies a workaround by launching each kernel that it may affect and comparing the results with the reference.
#pragma once

#include "reducer/fix/workaround_search.h"
#include "reducer/input/input.h"

namespace clreduce {

/// The result of comparing the patched kernels on the device with the original kernels on the reference.
struct WorkaroundVerification {
  struct Difference {
    std::string kernelName, description;
    TestCase patched; ///< The patched test case, including the launch that shows the difference.
  };

  std::vector<std::string> agreeingKernels{};
  std::vector<std::string> skipReasons{}; ///< The reasons that kernels were not compared.
  std::optional<Difference> difference{};

  /// Launches each kernel that `workaround` may affect, and returns the comparison. The kernel that `originalCase`
  /// launches uses that launch, and the other kernels use derived launches. Stops at the first difference.
  static WorkaroundVerification verifyLaunches(const Settings& settings, const Input& input,
                                               const TestCase& originalCase, const Workaround& workaround,
                                               FrontendClient& frontend, Executor& executor);
  /// Returns true if every kernel that the workaround may affect was compared and agreed.
  bool isComplete() const { return !agreeingKernels.empty() && skipReasons.empty(); }
  /// Returns the text of the summary's `checked` line.
  std::string describeResult() const;
};

/// Returns the first two of `reasons`, followed by the count of the remaining ones.
std::string summarizeReasons(const std::vector<std::string>& reasons);

} // namespace clreduce
