// Runs the user's application with the capture library, which intercepts its OpenCL calls.
#pragma once

#include "reducer/input/settings.h"
#include "reducer/store/output_directory.h"

namespace clreduce {

inline constexpr const char* oneApiSelectorVariable = "ONEAPI_DEVICE_SELECTOR";

/// Runs the command `program` with the capture library preloaded and the additional environment `variables`. Returns
/// its wait status.
int runWithCaptureLibrary(const std::vector<std::string>& program, Environment variables);

/// Runs the application of `settings` with the environment `variables`, and saves the OpenCL programs that it builds in
/// `directory`. Returns its wait status.
int captureApplication(OutputDirectory& directory, const Settings& settings, Environment variables);

} // namespace clreduce
