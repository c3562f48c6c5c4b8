#pragma once
// The options that affect the result of a reduction, and their JSON serialization.

#include "oracle/job.h"

#include <nlohmann/json_fwd.hpp>

#include <set>

namespace clreduce {

/// The command-line options that affect a test result or a reduction, except for the input and the device.
struct ReductionOptions {
  std::vector<std::string> buildOptions;
  std::string command;
  /// The path of the script, and the file name under which the script expects the candidate.
  std::pair<std::string, std::string> script;
  std::vector<std::string> controlDevices, controlOptions;
  bool usesSandbox = true;
  Environment driverEnvironment;
  /// The accepted failure kinds. If empty, only the kind of the input's failure is accepted.
  std::set<OutcomeKind> failureKinds;
  std::string outputPattern, signature;
  Stage lastStage = Stage::Reload;
  double timeout = 120;
  std::optional<uint64_t> memory;
  std::string reference;
  std::optional<std::string> referenceOptions;
  std::optional<double> tolerance;
  bool checksUndefinedBehavior = true;
  std::vector<std::string> passes, skippedPasses, keptDeclarations;
  bool allowInvalid = false;

  /// Returns the options that differ from their defaults, with absolute paths in the command and the script.
  nlohmann::ordered_json toJson() const;
  /// Returns the options in `json`, with defaults for missing keys.
  static ReductionOptions fromJson(const nlohmann::ordered_json& json);
  /// Returns a byte string that identifies these options in saved state. It depends only on their JSON form.
  std::string computeIdentity() const;
  /// Returns the indices of the enabled passes in the pass table, in ascending order. Throws for an unknown pass name.
  std::vector<uint16_t> getEnabledPasses() const;
  /// Returns true if --match or --signature selects the failure.
  bool hasMatchOrSignature() const { return !outputPattern.empty() || !signature.empty(); }
  /// Returns true if --command or --script is used instead of a device.
  bool usesCommandOrScript() const { return !command.empty() || !script.first.empty(); }
};

/// Returns the index of `name` in `names`. Throws a usage error that mentions `option` if `name` is not found.
size_t parseOptionChoice(const std::string& name, std::span<const std::string_view> names, std::string_view option);

} // namespace clreduce
