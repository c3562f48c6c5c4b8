// Compares the results of a launch with those of the reference. The tolerance of each value is measured: the reference
// runs again with other legal implementation choices (variations), and values whose deviation exceeds a rounding error
// are excluded.
#pragma once

#include "common/launch.h"
#include "common/string_utils.h"
#include "oracle/execution_result.h"
#include "passes/frontend/instrumentation/instrumented_sources.h"
#include "reducer/interestingness/printf_comparator.h"

#include <map>
#include <set>

namespace clreduce {

/// The differences between a device's results and the expected results.
struct ResultComparison {
  size_t wrongValueCount = 0;
  /// The number of values that differ within their tolerance.
  size_t toleratedValueCount = 0;
  bool hasPrintfDifference = false;
  /// True if each output has the same bytes as the reference's, and the printf output is equal.
  bool isIdentical = true;
  /// True if at least one value that the kernel modified, or text that it printed, was compared.
  bool hasComparedOutput = false;
  /// The outputs that were not compared, and the reason. Empty if all were compared.
  std::string exclusions;
  /// Descriptions of the first differences, one line each.
  std::vector<std::string> examples;
  /// The tolerance of each scalar, by argument index. Empty for an argument without a wrong value.
  std::vector<std::vector<double>> tolerances;

  bool isMatch() const { return wrongValueCount == 0 && !hasPrintfDifference; }
  /// Returns true if the results differ, but everything that the kernel wrote is excluded from the comparison.
  bool isInconclusive() const { return isMatch() && !isIdentical && !hasComparedOutput; }
};

/// Compares results with the reference's, except for values that depend on a `NondeterminismSource`.
class ResultComparator {
public:
  /// `reference` contains the expected results of `launch`. If set, `tolerance` (--tolerance) replaces the measured
  /// tolerance.
  ResultComparator(const Launch& launch, const LaunchOutputs& reference, std::optional<double> tolerance)
      : launch_(launch), reference_(reference), tolerance_(tolerance),
        printfComparator_(reference.printfOutput, computeVolume(launch.geometry.global) > 1, tolerance) {}

  /// Records `variationResults`, which the reference computed with a different choice for `source`.
  void addVariationResults(NondeterminismSource source, const LaunchOutputs& variationResults);
  /// Excludes all results from the comparison, because the effect of `source` could not be measured.
  void excludeAllResults(NondeterminismSource source) { totalExclusionCauses_.insert(source); }
  /// Sets `delimitedOutput`, the reference's printf output with a `PrintfHeader` before each call. Must be called
  /// before `addVariationResults`.
  void setPrintfCalls(std::string_view delimitedOutput);

  /// Returns the differences between `actual` and the reference's results.
  ResultComparison compare(const LaunchOutputs& actual) const;

private:
  /// The differences in the scalars of one output between runs of the reference.
  struct OutputVariance {
    /// For each scalar, the largest deviation from the reference's value.
    std::vector<double> maxDeviations;
    /// For each scalar, true if a deviation was too large to be a rounding error.
    std::vector<bool> isUnstable;
    /// For each field index, the largest deviation of an unstable scalar.
    std::map<size_t, double> maxUnstableDeviations;
    std::set<NondeterminismSource> causes;
  };

  std::string describeExclusions(PrintfComparison::Coverage printfCoverage) const;
  std::map<size_t, double> computeExtraTolerances(size_t argumentIndex) const;
  void compareOutput(size_t argumentIndex, std::string_view actual, ResultComparison& result) const;

  const Launch& launch_;
  const LaunchOutputs& reference_;
  std::optional<double> tolerance_;
  PrintfComparator printfComparator_;
  /// The variance of each output, keyed by argument index.
  std::map<size_t, OutputVariance> variances_;
  std::set<NondeterminismSource> totalExclusionCauses_, printfExclusionCauses_;
};

} // namespace clreduce
