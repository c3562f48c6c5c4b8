#pragma once
// Builds the kernel launch for a test case: the kernel, the NDRange and the argument data.

#include "reducer/input/input.h"

namespace clreduce {

/// Returns a launch of one of `kernels`. Each part comes from `flags` if it is set there, otherwise from
/// `input.launch`, and otherwise from defaults and seeded random data. Throws a usage error if the launch is invalid.
Launch chooseLaunch(const std::vector<Kernel>& kernels, const Input& input, const Settings::Run& flags);

} // namespace clreduce
