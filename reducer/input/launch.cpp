#include "reducer/input/launch.h"

#include "common/error.h"
#include "common/sim.h"
#include "oracle/images.h"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/regex.hpp>

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

namespace clreduce {

namespace {

using enum Parameter::Kind;

/// The number of work-items in each dimension of a generated launch. Generated integers do not exceed it, so they are
/// valid as sizes and indices. A larger value slows down each run, and a smaller one covers fewer inputs.
constexpr uint64_t defaultDimensionSize = 16;

const Kernel& chooseKernel(const std::vector<Kernel>& kernels, const std::string& name) {
  std::vector<std::string> names;
  for (const Kernel& kernel : kernels) names.push_back(kernel.name);
  const auto found = std::ranges::find(kernels, name, &Kernel::name);
  if (found != kernels.end()) return *found;
  if (kernels.empty())
    throw Error(ExitCode::UsageError,
                "Clang finds no kernel in the input, so there is nothing to launch. Check the build options");
  if (name.empty() && kernels.size() == 1) return kernels.front();
  throw Error(ExitCode::UsageError, "{}. Select one of these with --kernel: {}",
              name.empty() ? "the input has several kernels" : "the input has no kernel " + name,
              joinStrings(names, ", "));
}

Geometry chooseGeometry(const Kernel& kernel, const std::optional<Geometry>& inputGeometry,
                        const Settings::Run& flags) {
  Geometry geometry;
  std::fill_n(geometry.global.begin(), kernel.dimensionCount, defaultDimensionSize);
  std::fill_n(geometry.local.begin(), kernel.dimensionCount, kernel.dimensionCount == 1 ? defaultDimensionSize : 4);
  if (kernel.requiredWorkGroupSize != Range{}) geometry = {kernel.requiredWorkGroupSize, kernel.requiredWorkGroupSize};
  geometry = inputGeometry.value_or(geometry);
  if (flags.global && !inputGeometry && kernel.requiredWorkGroupSize == Range{})
    for (size_t dimension = 0; dimension < 3; ++dimension)
      geometry.local[dimension] = std::gcd(geometry.local[dimension], (*flags.global)[dimension]);
  if (flags.local && !inputGeometry && *flags.local != Range{}) geometry.global = *flags.local;
  geometry = {flags.global.value_or(geometry.global), flags.local.value_or(geometry.local), geometry.offset};
  return geometry;
}

/// Returns the scalar type that all fields of `parameter` have, with ushort for half. Returns uchar if they differ.
Scalar getParameterScalarType(const Parameter& parameter) {
  const auto haveDifferentTypes = [](const auto& left, const auto& right) { return left.type != right.type; };
  if (parameter.fields.empty() ||
      std::ranges::adjacent_find(parameter.fields, haveDifferentTypes) != parameter.fields.end())
    return Scalar::UChar;
  return parameter.fields.front().type == Scalar::Half ? Scalar::UShort : parameter.fields.front().type;
}

std::string generateScalarBytes(Scalar type, bool isSize, std::mt19937& generator) {
  constexpr uint16_t halfOne = 0x3C00;
  const uint64_t smallValue = isSize ? defaultDimensionSize : generator() % defaultDimensionSize;
  if (type == Scalar::Half) return encodeNumber(static_cast<uint16_t>(halfOne + smallValue * 64));
  return dispatchOnHostType(type, [&]<class Number>(Number) {
    // Multiples of 1/8 keep most arithmetic exact.
    if constexpr (std::is_floating_point_v<Number>) return encodeNumber(static_cast<Number>(smallValue + 1) / 8);
    return encodeNumber(static_cast<Number>(smallValue));
  });
}

/// Returns pseudo-random data from `generator` for `parameter`, sized for `geometry`.
Argument generateArgument(const Parameter& parameter, const Geometry& geometry, std::mt19937& generator) {
  if (parameter.kind == Sampler)
    return {Scalar::UInt, 4, encodeNumber(SamplerBits::nearest | 2)}; // 2 is CLK_ADDRESS_CLAMP_TO_EDGE.
  Argument argument{getParameterScalarType(parameter), parameter.size};
  uint64_t elementCount = std::max(4 * computeVolume(geometry.global), 4 * defaultDimensionSize * defaultDimensionSize);
  if (parameter.kind == Image) {
    const size_t dimensions =
        static_cast<size_t>(parameter.imageType.front() - '0') + (parameter.imageType.ends_with("array") ? 1 : 0);
    argument.extent = {1, 1, 1};
    for (size_t dimension = 0; dimension < dimensions; ++dimension)
      argument.extent[dimension] = std::max(defaultDimensionSize, geometry.global[dimension]);
    elementCount = computeVolume(argument.extent);
  }
  if (parameter.kind == Local)
    elementCount = std::max(defaultDimensionSize * defaultDimensionSize, 2 * computeVolume(geometry.local));
  if (parameter.kind != Value)
    argument.size *= std::clamp<uint64_t>(maxArgumentBytes / 16 / parameter.size, 1, elementCount);
  if (parameter.kind == Local) return argument;
  argument.bytes.resize(std::min(argument.size, maxArgumentBytes));
  for (uint64_t elementOffset = 0; elementOffset + parameter.size <= argument.bytes.size();
       elementOffset += parameter.size)
    for (const Parameter::Field& field : parameter.fields)
      for (uint64_t scalarIndex = 0; scalarIndex < field.count; ++scalarIndex)
        argument.bytes.replace(elementOffset + field.offset + scalarIndex * getScalarSize(field.type),
                               getScalarSize(field.type),
                               generateScalarBytes(field.type, parameter.kind == Value, generator));
  return argument;
}

/// Returns the buffer that CLSmith's launcher passes for `parameter`. `firstLine` contains the generator's flags.
Argument createClsmithArgument(const Parameter& parameter, const Geometry& geometry, const std::string& firstLine) {
  boost::smatch atomics;
  const uint64_t workItemCount = computeVolume(geometry.global);
  const uint64_t groupCount = workItemCount / std::max<uint64_t>(computeVolume(geometry.local), 1);
  uint64_t count = workItemCount;
  int64_t value = 0;
  int64_t step = 0;
  if (parameter.name == "emi_input") std::tie(count, value, step) = std::tuple(1024, 1024, -1);
  if (parameter.name == "sequence_input")
    std::tie(count, value, step) = std::tuple(std::ranges::max(geometry.global), 10, 1);
  if (parameter.name == "g_comm_values") value = 1;
  if (parameter.name == "g_atomic_reduction") count = groupCount;
  if ((parameter.name == "g_atomic_input" || parameter.name == "g_special_values") &&
      boost::regex_search(firstLine, atomics, boost::regex(R"(--atomics +(\d{1,6}))")))
    count = groupCount * std::stoull(atomics[1]);
  Argument argument{getParameterScalarType(parameter), std::min(count * parameter.size, maxArgumentBytes)};
  for (; argument.bytes.size() < argument.size; value += step)
    argument.bytes += dispatchOnHostType(
        argument.type, [&]<class Number>(Number) { return encodeNumber(static_cast<Number>(value)); });
  return argument;
}

Argument parseArgumentText(const std::string& text, const Parameter& parameter) {
  if (text.starts_with('<')) return parseArgument(text, getParameterScalarType(parameter));
  std::vector<std::string> numbers = splitString(text, ", ");
  const size_t width = getScalarSize(getParameterScalarType(parameter));
  if (parameter.kind == Value && !numbers.empty())
    numbers.resize(std::max(numbers.size(), parameter.size / width), numbers.back());
  return parseArgument(fmt::format("<size={}> {}", numbers.size() * width, joinStrings(numbers)),
                       getParameterScalarType(parameter));
}

Argument convertCapturedArgument(Argument argument, const Parameter& parameter) {
  if (parameter.kind == Buffer && std::exchange(argument.extent, {}) == Range{}) return {};
  argument.type = parameter.kind == Image && getBytesPerPixel(argument) != 0 ? getChannelScalarType(argument)
                                                                             : getParameterScalarType(parameter);
  return argument;
}

/// Throws if `argument` is invalid for `parameter`. Clears the data of a local buffer, and sets an image's default
/// format.
void validateArgument(Argument& argument, const Parameter& parameter) {
  if (parameter.kind == Unsupported)
    throw Error(ExitCode::UsageError,
                "clreduce cannot pass a pipe, a queue or this image type. Remove the parameter first");
  if (parameter.kind == Local) argument.bytes.clear();
  if (argument.size > maxArgumentBytes)
    throw Error(ExitCode::UsageError, "its size exceeds the limit of {} MiB: it has {} bytes", maxArgumentBytes >> 20,
                argument.size);
  if (parameter.kind != Local && argument.bytes.size() != argument.size)
    throw Error(ExitCode::UsageError,
                "its values are missing: it has data for {} of {} bytes. Specify the values, or use fill=0",
                argument.bytes.size(), argument.size);
  if ((parameter.kind == Value || parameter.kind == Sampler) && argument.size != parameter.size)
    throw Error(ExitCode::UsageError, "it has {} bytes, but the parameter requires {}", argument.size, parameter.size);
  if (parameter.kind != Image) return;
  if (argument.channelOrder == 0) setDefaultImageFormat(argument);
  if (argument.size == 0 || argument.size != computeVolume(argument.extent) * getBytesPerPixel(argument))
    throw Error(ExitCode::UsageError,
                "an image requires image=W:H:D, a known format, and a size equal to that of its pixel data. The "
                "argument has {} bytes, and its pixel data has {} bytes",
                argument.size, computeVolume(argument.extent) * getBytesPerPixel(argument));
}

} // namespace

Launch chooseLaunch(const std::vector<Kernel>& kernels, const Input& input, const Settings::Run& flags) {
  const InputLaunch emptyLaunch{"", flags.kernel};
  const InputLaunch& inputLaunch =
      input.launch && (flags.kernel.empty() || flags.kernel == input.launch->kernel) ? *input.launch : emptyLaunch;
  Launch launch{chooseKernel(kernels, inputLaunch.kernel)};
  launch.geometry = chooseGeometry(launch.kernel, inputLaunch.geometry, flags);
  validateGeometry(launch.geometry, std::ranges::any_of(input.testCase.getOptions(), [](const std::string& option) {
                     return option.starts_with("-cl-std=") && !boost::istarts_with(option, "-cl-std=CL1");
                   }));
  const std::vector<Parameter>& parameters = launch.kernel.parameters;

  if (inputLaunch.geometry && !inputLaunch.isClsmith && inputLaunch.arguments.size() != parameters.size())
    throw Error(ExitCode::UsageError,
                "{} has {} arguments, but the kernel {} takes {}. Specify one argument for each parameter",
                inputLaunch.origin, inputLaunch.arguments.size(), launch.kernel.name, parameters.size());

  std::map<std::string, std::string> argumentOverrides;
  for (const std::string& flag : flags.arguments) {
    const std::string name = flag.substr(0, flag.find('='));
    if (name == flag || std::ranges::count(parameters, name, &Parameter::name) == 0)
      throw Error(ExitCode::UsageError, "--arg takes NAME=DATA, but the kernel {} has no parameter '{}'",
                  launch.kernel.name, name);
    argumentOverrides[name] = flag.substr(name.size() + 1);
  }
  std::mt19937 generator(1); // A fixed seed makes the generated arguments reproducible.
  for (const Parameter& parameter : parameters) {
    const size_t argumentIndex = launch.arguments.size();
    try {
      if (argumentOverrides.contains(parameter.name))
        launch.arguments.push_back(parseArgumentText(argumentOverrides[parameter.name], parameter));
      else if (inputLaunch.isClsmith && parameter.kind == Buffer)
        launch.arguments.push_back(createClsmithArgument(parameter, launch.geometry,
                                                         splitString(input.testCase.getMainSource(), "\n").front()));
      else if (argumentIndex >= inputLaunch.arguments.size())
        launch.arguments.push_back(generateArgument(parameter, launch.geometry, generator));
      else if (const auto* text = std::get_if<std::string>(&inputLaunch.arguments[argumentIndex]))
        launch.arguments.push_back(parseArgumentText(*text, parameter));
      else
        launch.arguments.push_back(
            convertCapturedArgument(std::get<Argument>(inputLaunch.arguments[argumentIndex]), parameter));
      validateArgument(launch.arguments.back(), parameter);
    } catch (const Error& error) {
      throw Error(ExitCode::UsageError, "the argument for {}{}: {}", parameter.name,
                  inputLaunch.origin.empty() ? "" : " in " + inputLaunch.origin, error.what());
    }
  }
  return launch;
}

} // namespace clreduce
