// Shortens the buffers of a kernel launch and simplifies its argument values.
//   Before: <size=16 int> 5 9 2 7
//   After:  <size=8 int> 5 9
#include "common/sim.h"
#include "passes/frontend/kernel_signatures.h"
#include "passes/frontend/launch_settings.h"
#include "passes/frontend/smaller_integers.h"

namespace clreduce::pass {

namespace {

/// Returns `argument` with every element set to `value`.
Argument fillArgument(Argument argument, int value) {
  const std::string elementBytes =
      dispatchOnHostType(argument.type, [&](auto zero) { return encodeNumber(static_cast<decltype(zero)>(value)); });
  for (size_t offset = 0; offset < argument.bytes.size(); ++offset)
    argument.bytes[offset] = elementBytes[offset % elementBytes.size()];
  return argument;
}

/// Returns copies of `argument` with fewer elements of `elementSize` bytes, shortest first.
std::vector<Argument> getTruncatedArguments(Argument argument, uint64_t elementSize) {
  std::vector<Argument> truncated;
  const uint64_t length = argument.size / elementSize;
  for (const uint64_t newLength : std::set<uint64_t, std::greater<>>{1, 8, length / 16, length / 4, length / 2}) {
    if (newLength == 0 || newLength >= length) continue;
    argument.size = newLength * elementSize;
    argument.bytes.resize(std::min(argument.bytes.size(), argument.size));
    truncated.insert(truncated.begin(), argument);
  }
  return truncated;
}

/// Returns variants of `argument` with simpler values, in this order: all zeros, all ones, smaller values if it is a
/// single integer, and copies with one half, quarter or eighth set to zero.
std::vector<Argument> getSimplifiedArguments(const Argument& argument) {
  // A higher `maxChunkCount` adds edits that do not decrease the size. A lower value leaves more nonzero data.
  constexpr size_t maxChunkCount = 8;
  std::vector<Argument> simplified{fillArgument(argument, 0), fillArgument(argument, 1)};
  const size_t elementSize = getScalarSize(argument.type);
  const size_t elementCount = argument.bytes.size() / elementSize;
  if (elementCount == 1 && argument.type < Scalar::Float) {
    uint64_t value = 0;
    std::memcpy(&value, argument.bytes.data(), elementSize);
    for (const uint64_t smallerValue : getSmallerIntegers(value))
      simplified.emplace_back(argument).bytes = encodeNumber(smallerValue).substr(0, elementSize);
  }
  const bool hasExplicitValues = !formatSimArgument(argument).ends_with('>');
  for (size_t chunkCount = 2; hasExplicitValues && chunkCount <= std::min(elementCount, maxChunkCount); chunkCount *= 2)
    for (size_t chunk = 0; chunk < chunkCount; ++chunk) {
      std::string& bytes = simplified.emplace_back(argument).bytes;
      std::fill(&bytes[elementCount * chunk / chunkCount * elementSize],
                &bytes[elementCount * (chunk + 1) / chunkCount * elementSize], 0);
    }
  return simplified;
}

/// Adds edits for `largeArgument`, the value of `parameter` in `setting`: first shorter buffers, then all zeros or
/// all ones, then zeros at the start or the end of its data.
void addLargeArgumentEdits(const TokenStream& code, const TestCase::Setting& setting, const Parameter& parameter,
                           const LargeArgument& largeArgument, EditCollector& edits) {
  const auto addSettingEdit = [&](const std::string& text, uint64_t series) {
    edits.add(EditBuilder(code, EditKind::Rewrite).replace(Span::fromToken(setting.token), text),
              2 * uint64_t{setting.token} + series);
  };
  const auto addDataRangeEdit = [&](uint64_t size, uint64_t begin, uint64_t end, uint64_t series) {
    end = std::min(end, size);
    if (size > largeArgument.prefix.size)
      addSettingEdit(LargeArgument{largeArgument.prefix, size, end, end - std::min(begin, end), largeArgument.dataKey}
                         .formatSetting(parameter.name),
                     series);
  };
  const uint64_t begin = largeArgument.end - largeArgument.length;
  if (parameter.kind == Parameter::Kind::Buffer) {
    for (const Argument& head : getTruncatedArguments(largeArgument.prefix, parameter.size))
      addSettingEdit(formatArgumentSetting(parameter.name, head), 1);
    addSettingEdit(formatArgumentSetting(parameter.name, largeArgument.prefix), 1);
    for (const uint64_t divisor : {16, 4, 2})
      addDataRangeEdit(largeArgument.size / parameter.size / divisor * parameter.size, begin, largeArgument.end, 1);
  }
  Argument fullSizeArgument = largeArgument.prefix;
  fullSizeArgument.bytes.resize(fullSizeArgument.size = largeArgument.size);
  for (const int value : {0, 1})
    addSettingEdit(formatArgumentSetting(parameter.name, fillArgument(fullSizeArgument, value)), 2);
  addSettingEdit(LargeArgument{fillArgument(largeArgument.prefix, 0), largeArgument.size, largeArgument.end,
                               largeArgument.length, largeArgument.dataKey}
                     .formatSetting(parameter.name),
                 2);
  for (const uint64_t divisor : {1, 2, 4}) {
    const uint64_t zeroedSize = largeArgument.length / parameter.size / divisor * parameter.size;
    addDataRangeEdit(largeArgument.size, begin + zeroedSize, largeArgument.end, 2);
    addDataRangeEdit(largeArgument.size, begin, largeArgument.end - zeroedSize, 2);
  }
}

} // namespace

void simplifyLaunchArgument(const AstIndex& index, EditCollector& edits) {
  const TestCase& testCase = index.code.getTestCase();
  const auto settings = testCase.getSettings("argument");
  const auto launch = settings.empty() ? std::nullopt : buildLaunch(testCase, getKernelSignatures(index));
  for (const TestCase::Setting& setting : launch ? settings : std::vector<TestCase::Setting>{}) {
    const std::vector<Parameter>& parameters = launch->kernel.parameters;
    const auto parameter = std::ranges::find(parameters, splitSetting(setting).first, &Parameter::name);
    if (parameter == parameters.end()) {
      edits.add(EditBuilder(index.code, EditKind::Cleanup).remove(Span::fromToken(setting.token)));
      continue;
    }
    if (const auto largeArgument = LargeArgument::parse(splitSetting(setting).second)) {
      addLargeArgumentEdits(index.code, setting, *parameter, *largeArgument, edits);
      continue;
    }
    const Argument& argument = launch->arguments[static_cast<size_t>(parameter - parameters.begin())];
    const auto addVariantEdits = [&](const std::vector<Argument>& variants, uint64_t series) {
      for (const Argument& variant : variants)
        edits.add(EditBuilder(index.code, EditKind::Rewrite)
                      .replace(Span::fromToken(setting.token), formatArgumentSetting(parameter->name, variant)),
                  series);
    };
    if (parameter->kind != Parameter::Kind::Image)
      addVariantEdits(getTruncatedArguments(argument, parameter->size), 2 * setting.token + 1);
    if (parameter->kind != Parameter::Kind::Sampler)
      addVariantEdits(getSimplifiedArguments(argument), 2 * setting.token + 2);
  }
}

} // namespace clreduce::pass
