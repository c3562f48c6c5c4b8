#include "passes/frontend/launch_settings.h"

#include "common/digest.h"
#include "common/shared_buffers.h"
#include "common/sim.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace clreduce {

namespace {

/// Parses `value`, the data of an `argument` setting. Reads the contents of a large argument from `testCase`.
Argument parseArgumentSetting(std::string_view value, const TestCase& testCase) {
  auto large = LargeArgument::parse(value);
  if (!large) return parseArgument(value);
  large->prefix.bytes.resize(large->prefix.size = large->size);
  if (const auto data = testCase.getArgumentData().find(large->dataKey); data != testCase.getArgumentData().end())
    data->second.copy(&large->prefix.bytes[large->end - large->length], large->length, large->end - large->length);
  return std::move(large->prefix);
}

/// Returns `stored` adapted to `parameter`, whose type an edit may have changed, or a default argument for `geometry`
/// if `stored` is unset. Returns std::nullopt if the type is unsupported, or is an image without a stored extent.
std::optional<Argument> adaptArgument(std::optional<Argument> stored, const Parameter& parameter,
                                      const Geometry& geometry) {
  using enum Parameter::Kind;
  if (parameter.kind == Unsupported) return std::nullopt;
  if (parameter.kind == Image) return stored && stored->extent != Range{} ? std::move(stored) : std::nullopt;
  const bool isPointer = parameter.kind == Buffer || parameter.kind == Local;
  const Scalar type = parameter.fields.empty() ? Scalar::UChar : parameter.fields.front().type;
  const bool wasStored = stored.has_value();
  Argument argument = std::move(stored).value_or(
      Argument{type, std::min(parameter.size * computeVolume(geometry.global), maxArgumentBytes)});
  argument.extent = {};
  if (!isPointer || (argument.size == 0 && parameter.kind == Local)) argument.size = parameter.size;
  argument.bytes.resize(parameter.kind == Local ? 0 : argument.size);
  if (parameter.kind == Sampler && !wasStored) argument.bytes = encodeNumber(SamplerBits::nearest);
  return argument;
}

} // namespace

std::pair<std::string, std::string_view> splitSetting(const TestCase::Setting& setting) {
  const size_t space = setting.value.find(' ');
  return {std::string(setting.value.substr(0, space)), setting.value.substr(space + 1)};
}

std::string formatGeometrySetting(const std::string& kernel, const Geometry& geometry) {
  return TestCase::encodeSetting("launch", kernel + " " + formatSimGeometry(geometry));
}

std::string formatArgumentSetting(const std::string& parameter, const Argument& argument) {
  return TestCase::encodeSetting("argument", parameter + " " + formatSimArgument(argument));
}

std::optional<LargeArgument> LargeArgument::parse(std::string_view value) {
  const size_t separator = value.find('@');
  if (separator == std::string_view::npos) return std::nullopt;
  LargeArgument argument{parseArgument(value.substr(0, separator))};
  std::istringstream(std::string(value.substr(separator + 1))) >> argument.size >> argument.end >> argument.length >>
      argument.dataKey;
  return argument;
}

std::string LargeArgument::formatSetting(const std::string& parameter) const {
  return TestCase::encodeSetting(
      "argument", fmt::format("{} {} @{} {} {} {}", parameter, formatSimArgument(prefix), size, end, length, dataKey));
}

TestCase addLaunchSettings(const TestCase& testCase, Launch launch) {
  std::string text = formatGeometrySetting(launch.kernel.name, launch.geometry);
  for (size_t argumentIndex = 0; argumentIndex < launch.arguments.size(); ++argumentIndex) {
    Argument& argument = launch.arguments[argumentIndex];
    const std::string& name = launch.kernel.parameters[argumentIndex].name;
    if (argument.bytes.size() <= 4 * LargeArgument::prefixBytes || isFillOrRange(argument)) {
      text += formatArgumentSetting(name, argument);
      continue;
    }
    const auto key = static_cast<uint32_t>(std::stoull(computeDigest(argument.bytes), nullptr, 16));
    const std::string& bytes = testCase.getArgumentData()[key] = std::move(argument.bytes);
    argument.bytes = bytes.substr(0, argument.size = LargeArgument::prefixBytes);
    text += LargeArgument{argument, bytes.size(), bytes.size(), bytes.size() - argument.size, key}.formatSetting(name);
  }
  return testCase.addSettings(text);
}

std::optional<Launch> buildLaunch(const TestCase& testCase, const std::vector<Kernel>& kernels) {
  const auto launches = testCase.getSettings("launch");
  if (launches.empty() || kernels.empty()) return std::nullopt;
  const auto [name, sizes] = splitSetting(launches.front());
  const auto namedKernel = std::ranges::find(kernels, name, &Kernel::name);
  Launch launch{namedKernel != kernels.end() ? *namedKernel : kernels.front(), parseGeometry(splitString(sizes, " "))};
  std::map<std::string, std::string_view> argumentSettings;
  for (const TestCase::Setting& setting : testCase.getSettings("argument"))
    argumentSettings.insert(splitSetting(setting));
  for (const Parameter& parameter : launch.kernel.parameters) {
    auto argument = adaptArgument(argumentSettings.contains(parameter.name)
                                      ? std::optional(parseArgumentSetting(argumentSettings[parameter.name], testCase))
                                      : std::nullopt,
                                  parameter, launch.geometry);
    if (!argument) return std::nullopt;
    launch.arguments.push_back(std::move(*argument));
  }
  normalizeSharedBuffers(launch);
  return launch;
}

} // namespace clreduce
