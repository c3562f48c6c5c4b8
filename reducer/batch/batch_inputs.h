// Finds the inputs and the devices of a batch, and reads the properties of each input.
#pragma once

#include "passes/frontend/frontend_client.h"
#include "reducer/input/input.h"

namespace clreduce {

/// The properties of an input that the scheduling and the summary use.
struct InputProperties {
  uint64_t sourceBytes = 0; ///< The total size of the source and its headers.
  uint64_t launchBytes = 0; ///< The total size of all kernel arguments.
  bool runsKernels = false;
  std::string readError{}; ///< The error message from reading the input, or an empty string on success.
};

struct ScannedInput {
  InputProperties properties{};
  std::string content{};      ///< The hashed data that the result depends on. Empty for an unreadable input.
  std::set<fs::path> files{}; ///< The files that the input refers to.
};

/// Reads the input of `settings`. Uses `frontend` only to resolve computed includes.
ScannedInput scanInput(Settings settings, FrontendClient& frontend);
/// Returns the text of `input`, which was read from `path`, followed by that file if it is a launch.
std::string getInputText(const Input& input, const fs::path& path);

/// Returns the inputs at or below `paths`, in a fixed order. Throws if there is none.
std::vector<fs::path> findBatchInputs(const std::vector<fs::path>& paths);

/// Returns the devices of `settings`, grouped by model. The devices of one group divide the inputs between them. On a
/// cluster each device is its own group, because only the nodes can query their devices.
std::vector<std::vector<std::string>> groupDevicesByModel(const Settings& settings);

} // namespace clreduce
