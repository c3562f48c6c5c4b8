// Converts between a kernel launch and the `launch` and `argument` settings of a test case. The settings refer to the
// kernel and its parameters by name, so they stay valid when an edit changes the kernel's signature.
#pragma once

#include "common/launch.h"
#include "passes/frontend/test_case.h"

namespace clreduce {

/// Splits the value of `setting` at its first space. Returns the kernel or parameter name, and the remaining text.
std::pair<std::string, std::string_view> splitSetting(const TestCase::Setting& setting);

/// Returns the encoded `launch` setting that runs `kernel` with the work sizes of `geometry`.
std::string formatGeometrySetting(const std::string& kernel, const Geometry& geometry);
/// Returns the encoded `argument` setting that passes `argument` for `parameter`.
std::string formatArgumentSetting(const std::string& parameter, const Argument& argument);
/// Returns a copy of `testCase` with the settings that describe `launch`.
TestCase addLaunchSettings(const TestCase& testCase, Launch launch);

/// An argument that is too large to store in a setting. The setting contains only `prefix`. The `length` bytes that end
/// at offset `end` come from TestCase::getArgumentData() under `dataKey`. The rest of its `size` bytes are zero.
struct LargeArgument {
  static constexpr size_t prefixBytes = 4096;

  Argument prefix;
  uint64_t size = 0, end = 0, length = 0;
  uint32_t dataKey = 0;

  /// Parses `value`, the data of an `argument` setting. Returns std::nullopt if it describes an ordinary argument.
  static std::optional<LargeArgument> parse(std::string_view value);
  /// Returns the encoded `argument` setting that passes this argument for `parameter`.
  std::string formatSetting(const std::string& parameter) const;
};

/// Returns the launch that the settings of `testCase` describe. It runs the element of `kernels` that the settings
/// name, or the first element if none matches. A parameter without a setting is zero-filled. Returns std::nullopt if
/// there is no `launch` setting, `kernels` is empty, or no argument can be built for a parameter.
std::optional<Launch> buildLaunch(const TestCase& testCase, const std::vector<Kernel>& kernels);

} // namespace clreduce
