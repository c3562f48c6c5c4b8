#include "reducer/interestingness/comparison.h"

#include "oracle/images.h"
#include "reducer/interestingness/output_scalars.h"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

namespace clreduce {
namespace {

/// The maximum number of wrong values that a message lists. A higher limit would make the message hard to read.
constexpr size_t maxReportedWrongValues = 8;
/// The factor that is applied to the measured deviation, because a few runs underestimate the worst case. A smaller
/// factor would report rounding errors as wrong results, and a larger one would hide miscompilations.
constexpr double deviationSafetyFactor = 4;
/// A floating-point value with a larger relative deviation is unstable: the kernel took another branch, or the value
/// has no significant digit left. A smaller threshold would exclude usable values, and a larger one would compare
/// values that consist of rounding error.
constexpr double maxStableRelativeDeviation = 0.01;

/// Returns the rounding error of the reference itself for `value` of `type`: a few ULPs plus the denormal range.
double computeRoundingTolerance(Scalar type, double value) {
  if (!std::isfinite(value)) return 0;
  if (type == Scalar::Half) return 2 * 0x1p-10 * std::abs(value) + 0x1p-14;
  return type == Scalar::Float ? 4 * FLT_EPSILON * std::abs(value) + FLT_MIN
                               : 4 * DBL_EPSILON * std::abs(value) + DBL_MIN;
}

std::string describeNondeterminismSources(const std::set<NondeterminismSource>& sources) {
  constexpr std::array sourceNames{"the order of work-items",
                                   "the local size",
                                   "addresses",
                                   "rounding",
                                   "sub-groups",
                                   "the file name, time or compiler version"};
  std::vector<std::string> descriptions;
  for (const NondeterminismSource source : sources)
    descriptions.emplace_back(sourceNames.at(static_cast<size_t>(source)));
  return joinStrings(descriptions, " and on ");
}

} // namespace

void ResultComparator::setPrintfCalls(std::string_view delimitedOutput) {
  if (printfComparator_.setCalls(delimitedOutput)) printfExclusionCauses_.insert(NondeterminismSource::Addresses);
}

void ResultComparator::addVariationResults(NondeterminismSource source, const LaunchOutputs& variationResults) {
  if (printfComparator_.excludeVaryingSites(variationResults.printfOutput)) printfExclusionCauses_.insert(source);
  for (size_t argumentIndex = 0; argumentIndex < reference_.outputs.size(); ++argumentIndex) {
    const std::string& expected = reference_.outputs[argumentIndex];
    if (expected == variationResults.outputs[argumentIndex]) continue;
    const Argument& argument = launch_.arguments[argumentIndex];
    OutputVariance& variance = variances_[argumentIndex];
    forEachOutputScalar(launch_.kernel.parameters[argumentIndex], argument, [&](const OutputScalar& scalar) {
      if (scalar.index == variance.maxDeviations.size())
        variance.maxDeviations.push_back(0), variance.isUnstable.push_back(false);
      const double distance = computeScalarDistance(scalar, expected, variationResults.outputs[argumentIndex]);
      variance.maxDeviations[scalar.index] = std::max(variance.maxDeviations[scalar.index], distance);
      const double magnitude = std::abs(scalar.readValue(expected));
      const double maxStableDistance =
          scalar.isFloatingPoint() && std::isfinite(magnitude)
              ? maxStableRelativeDeviation * magnitude + computeRoundingTolerance(scalar.type, magnitude)
              : 0;
      if (distance <= maxStableDistance) return;
      variance.isUnstable[scalar.index] = true;
      variance.causes.insert(source);
      double& maxDeviation = variance.maxUnstableDeviations[scalar.fieldIndex];
      maxDeviation = std::max(maxDeviation, source == NondeterminismSource::Rounding ? distance : HUGE_VAL);
    });
  }
}

/// Returns the extra tolerance for each field of the output `argumentIndex`.
///
/// If the unstable scalars of a field are scattered, such as values that depend on a race or pixels near a threshold,
/// other scalars may be unstable on a device. The whole field then gets a tolerance of twice the largest deviation. If
/// they form one evenly spaced sequence, the sequence is assumed to be complete.
std::map<size_t, double> ResultComparator::computeExtraTolerances(size_t argumentIndex) const {
  constexpr uint64_t maxSequenceStep = 4; // The maximum step of a sequence, in elements.
  std::map<size_t, double> extraTolerances;
  const auto varianceEntry = variances_.find(argumentIndex);
  if (varianceEntry == variances_.end()) return extraTolerances;
  const Parameter& parameter = launch_.kernel.parameters[argumentIndex];
  const uint64_t stride = getElementLayout(parameter, launch_.arguments[argumentIndex]).second;
  // Maps each field index to the offset of its previous unstable scalar and the step to that offset.
  std::map<size_t, std::pair<uint64_t, uint64_t>> sequences;
  forEachOutputScalar(parameter, launch_.arguments[argumentIndex], [&](const OutputScalar& scalar) {
    if (!varianceEntry->second.isUnstable[scalar.index]) return;
    auto& [previousOffset, step] = sequences.try_emplace(scalar.fieldIndex, scalar.offset, 0).first->second;
    const uint64_t gap = scalar.offset - std::exchange(previousOffset, scalar.offset);
    if (gap > maxSequenceStep * stride || (step != 0 && gap != step))
      extraTolerances[scalar.fieldIndex] = 2 * varianceEntry->second.maxUnstableDeviations.at(scalar.fieldIndex);
    step = gap;
  });
  return extraTolerances;
}

void ResultComparator::compareOutput(size_t argumentIndex, std::string_view actual, ResultComparison& result) const {
  const Parameter& parameter = launch_.kernel.parameters[argumentIndex];
  const Argument& argument = launch_.arguments[argumentIndex];
  const std::string& expected = reference_.outputs[argumentIndex];
  const auto variance = variances_.find(argumentIndex);
  const std::map<size_t, double> extraTolerances = computeExtraTolerances(argumentIndex);
  const double normalizedChannelTolerance = parameter.kind == Parameter::Kind::Image && isNormalized(argument) ? 1 : 0;
  const auto computeTolerance = [&](const OutputScalar& scalar) {
    const bool hasVariance = variance != variances_.end();
    if (hasVariance && variance->second.isUnstable[scalar.index]) return HUGE_VAL;
    const double value = scalar.readValue(expected);
    double baseTolerance = normalizedChannelTolerance;
    if (scalar.isFloatingPoint() && std::isfinite(value))
      baseTolerance =
          tolerance_ ? *tolerance_ * std::max(std::abs(value), 1.0)
                     : computeRoundingTolerance(scalar.type, value) +
                           (hasVariance ? deviationSafetyFactor * variance->second.maxDeviations[scalar.index] : 0);
    return baseTolerance + (extraTolerances.contains(scalar.fieldIndex) ? extraTolerances.at(scalar.fieldIndex) : 0);
  };
  const uint64_t stride = getElementLayout(parameter, argument).second;
  const size_t previousWrongCount = result.wrongValueCount;
  // A scalar that still has its initial value is no evidence that the kernel was compiled correctly.
  const auto isModified = [&](const OutputScalar& scalar) {
    return argument.bytes.size() != expected.size() || scalar.getBytes(argument.bytes) != scalar.getBytes(expected) ||
           scalar.getBytes(argument.bytes) != scalar.getBytes(actual);
  };
  forEachOutputScalar(parameter, argument, [&](const OutputScalar& scalar) {
    result.hasComparedOutput =
        result.hasComparedOutput || (isModified(scalar) && std::isfinite(computeTolerance(scalar)));
    const double distance = computeScalarDistance(scalar, expected, actual);
    if (distance == 0) return;
    if (distance <= computeTolerance(scalar)) {
      ++result.toleratedValueCount;
    } else if (result.wrongValueCount++ < maxReportedWrongValues) {
      const std::string fieldDescription =
          stride > getScalarSize(scalar.type)
              ? fmt::format(", the {} at byte {},", getScalarName(scalar.type), scalar.offset % stride)
              : "";
      result.examples.push_back(fmt::format("{}[{}]{} is {}, expected {}", parameter.name, scalar.offset / stride,
                                            fieldDescription, scalar.formatValue(actual),
                                            scalar.formatValue(expected)));
    }
  });
  if (result.wrongValueCount > previousWrongCount)
    forEachOutputScalar(parameter, argument, [&](const OutputScalar& scalar) {
      result.tolerances[argumentIndex].push_back(computeTolerance(scalar));
    });
}

ResultComparison ResultComparator::compare(const LaunchOutputs& actual) const {
  using enum PrintfComparison::Coverage;
  ResultComparison result;
  if (!totalExclusionCauses_.empty()) {
    result.isIdentical = false;
    result.exclusions = "all results, which may depend on " + describeNondeterminismSources(totalExclusionCauses_);
    return result;
  }
  const PrintfComparison printfComparison = printfComparator_.compare(actual.printfOutput);
  result.hasPrintfDifference = !printfComparison.differences.empty();
  result.isIdentical =
      reference_.outputs == actual.outputs && printfComparison.coverage == Full && !result.hasPrintfDifference;
  result.hasComparedOutput = printfComparison.coverage != None && !reference_.printfOutput.empty();
  result.exclusions = describeExclusions(printfComparison.coverage);
  result.tolerances.resize(reference_.outputs.size());
  for (size_t argumentIndex = 0; argumentIndex < reference_.outputs.size() && !result.isIdentical; ++argumentIndex) {
    const std::string& expected = reference_.outputs[argumentIndex];
    const bool mayBeFirstModifiedOutput =
        !result.hasComparedOutput && !expected.empty() && expected != launch_.arguments[argumentIndex].bytes;
    if (mayBeFirstModifiedOutput || expected != actual.outputs[argumentIndex])
      compareOutput(argumentIndex, actual.outputs[argumentIndex], result);
  }
  if (result.wrongValueCount > maxReportedWrongValues)
    result.examples.push_back(fmt::format("and {} more values", result.wrongValueCount - maxReportedWrongValues));
  result.examples.insert(result.examples.end(), printfComparison.differences.begin(),
                         printfComparison.differences.end());
  return result;
}

std::string ResultComparator::describeExclusions(PrintfComparison::Coverage printfCoverage) const {
  std::vector<std::string> exclusions;
  for (const auto& [argumentIndex, variance] : variances_)
    if (const auto unstableCount = std::ranges::count(variance.isUnstable, true); unstableCount > 0)
      exclusions.push_back(fmt::format("{} of the {} values of {}, which depend on {}", unstableCount,
                                       variance.isUnstable.size(), launch_.kernel.parameters[argumentIndex].name,
                                       describeNondeterminismSources(variance.causes)));
  if (printfCoverage != PrintfComparison::Coverage::Full)
    exclusions.push_back(fmt::format("{}the printed text, which depends on {}",
                                     printfCoverage == PrintfComparison::Coverage::Partial ? "part of " : "",
                                     describeNondeterminismSources(printfExclusionCauses_.empty()
                                                                       ? std::set{NondeterminismSource::WorkItemOrder}
                                                                       : printfExclusionCauses_)));
  return joinStrings(exclusions, "; ");
}

} // namespace clreduce
