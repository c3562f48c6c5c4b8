#include "reducer/input/reduction_options.h"

#include "common/encoding.h"
#include "common/error.h"
#include "oracle/command_line.h"
#include "passes/passes.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace clreduce {
namespace {

using Json = nlohmann::ordered_json;

/// Calls `visit` with the result.json key and the value of each field of `reductionOptions`. The structured binding
/// fails to compile if a field is missing.
template <class Options, class Visit> void forEachField(Options& reductionOptions, Visit visit) {
  auto& [options, command, script, controlDevices, controlOptions, sandbox, variables, until, match, signature,
         lastStage, timeout, memory, reference, referenceOptions, tolerance, checksUndefinedBehavior, passes,
         skippedPasses, keep, allowInvalid] = reductionOptions;
  visit("options", options), visit("command", command), visit("script", script), visit("passes_on", controlDevices);
  visit("passes_with", controlOptions), visit("sandbox", sandbox), visit("environment", variables),
      visit("until", until);
  visit("match", match), visit("signature", signature), visit("stage", lastStage), visit("timeout", timeout),
      visit("memory", memory);
  visit("reference", reference), visit("reference_options", referenceOptions), visit("tolerance", tolerance);
  visit("ub_check", checksUndefinedBehavior), visit("passes", passes), visit("skip_passes", skippedPasses),
      visit("keep", keep), visit("allow_invalid", allowInvalid);
}

template <class Value> Json convertOptionToJson(const Value& value) { return value; }
template <class Value> Json convertOptionToJson(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}
template <class Value> void readOptionFromJson(const Json& json, Value& value) { json.get_to(value); }
template <class Value> void readOptionFromJson(const Json& json, std::optional<Value>& value) {
  json.get_to(value.emplace());
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-anonymous-namespace): nlohmann::json finds these by ADL
static void to_json(Json& json, OutcomeKind kind) { json = getKindName(kind); }
static void to_json(Json& json, Stage stage) { json = getStageName(stage); }
static void from_json(const Json& json, OutcomeKind& kind) {
  kind = static_cast<OutcomeKind>(parseOptionChoice(json, kindNames, "until"));
}
static void from_json(const Json& json, Stage& stage) {
  stage = static_cast<Stage>(parseOptionChoice(json, stageNames, "stage"));
}
// NOLINTEND(readability-identifier-naming, misc-use-anonymous-namespace)

size_t parseOptionChoice(const std::string& name, std::span<const std::string_view> names, std::string_view option) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw Error(ExitCode::UsageError, "{}: invalid value '{}'. Use one of: {}", option, name, fmt::join(names, ", "));
  return static_cast<size_t>(found - names.begin());
}

Json ReductionOptions::toJson() const {
  Json defaultValues;
  Json json = Json::object();
  const ReductionOptions defaults;
  forEachField(defaults,
               [&](const char* name, const auto& value) { defaultValues[name] = convertOptionToJson(value); });
  forEachField(*this, [&](const char* name, const auto& value) {
    if (convertOptionToJson(value) != defaultValues[name]) json[name] = convertOptionToJson(value);
  });
  if (!command.empty()) json["command"] = makePathsAbsolute(command, fs::current_path());
  if (!script.first.empty()) json["script"][0] = fs::absolute(script.first);
  return json;
}

ReductionOptions ReductionOptions::fromJson(const Json& json) {
  ReductionOptions reductionOptions;
  forEachField(reductionOptions, [&](const char* name, auto& value) {
    json.contains(name) ? readOptionFromJson(json[name], value) : void();
  });
  return reductionOptions;
}

std::string ReductionOptions::computeIdentity() const {
  Json json = toJson();
  json.erase("environment"); // The compiler fingerprint already covers the environment.
  return encode(Json::to_cbor(json));
}

std::vector<uint16_t> ReductionOptions::getEnabledPasses() const {
  std::vector<std::string_view> names;
  for (const Pass& pass : getAllPasses()) names.push_back(pass.name);
  std::set<uint16_t> enabled;
  for (const std::string& name : passes.empty() ? std::vector<std::string>(names.begin(), names.end()) : passes)
    enabled.insert(static_cast<uint16_t>(parseOptionChoice(name, names, "--passes")));
  for (const std::string& name : skippedPasses)
    enabled.erase(static_cast<uint16_t>(parseOptionChoice(name, names, "--skip-passes")));
  if (std::ranges::contains(skippedPasses, "names")) enabled.erase(findPassIndex("spirv-names"));
  return {enabled.begin(), enabled.end()};
}

} // namespace clreduce
