#include "reducer/store/reduction_result.h"

#include "common/error.h"
#include "common/units.h"
#include "oracle/remote_protocol.h"
#include "passes/frontend/language.h"
#include "reducer/store/output_directory.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace clreduce {

namespace {

double roundToHundredths(double seconds) { return std::round(seconds * 100) / 100; }

} // namespace

nlohmann::ordered_json convertProgressToJson(const std::vector<ReductionResult::ProgressSample>& samples) {
  auto json = nlohmann::ordered_json::array();
  for (const ReductionResult::ProgressSample& sample : samples)
    json.push_back({roundToHundredths(sample.seconds), sample.compileCount, sample.tokenCount});
  return json;
}

void ReductionResult::restoreStatistics(const nlohmann::json& savedResult) {
  // An ordinary conversion would also accept negative and fractional numbers.
  const auto parseCount = [](const nlohmann::json& value) { return value.get_ref<const uint64_t&>(); };
  try {
    compileCount = parseCount(savedResult.at("compiles"));
    seconds = savedResult.at("seconds");
    for (const auto& secondaryFailure : savedResult.at("others"))
      secondaryFailures.push_back({secondaryFailure.at("file"), secondaryFailure.at("signature")});
    for (const auto& sample : savedResult.at("progress"))
      progressSamples.push_back({sample.at(0), parseCount(sample.at(1)), parseCount(sample.at(2))});
  } catch (const nlohmann::json::exception& error) {
    throw Error(ExitCode::UsageError, "result.json is malformed ({}). Restart with --force", error.what());
  }
}

nlohmann::ordered_json ReductionResult::toJson(const ReductionOptions& options) const {
  constexpr std::array statusNames{"complete", "interrupted", "budget"};
  nlohmann::ordered_json json{
      {"format", 1},
      {"status", statusNames.at(static_cast<size_t>(status))},
      {"failure",
       {{"kind", getKindName(failure.kind)}, {"stage", getStageName(failure.stage)}, {"signature", failure.signature}}},
      {"build_options", formatBuildOptions(bestTestCase)},
      {"compiles", compileCount},
      {"tokens", {{"before", initialTokenCount}, {"after", bestTestCase.countCodeTokens()}}},
      {"seconds", roundToHundredths(seconds)},
      {"seconds_in",
       {{"driver", roundToHundredths(timeBreakdown.driver)},
        {"idle_workers", roundToHundredths(timeBreakdown.idleWorkers)},
        {"clang", roundToHundredths(timeBreakdown.clang)},
        {"search", roundToHundredths(timeBreakdown.search)},
        {"workers_in_search", roundToHundredths(timeBreakdown.workersInSearch)},
        {"idle_workers_in_search", roundToHundredths(timeBreakdown.idleWorkersInSearch)}}},
      {"device", nullptr}};
  if (!bestTestCase.getLanguage().isSourceCode) json["language"] = bestTestCase.getLanguage().name;
  if (failure.kind == OutcomeKind::Hang)
    json["failure"]["not_finished_after_seconds"] = std::floor(failure.seconds * 10) / 10;
  if (failure.kind == OutcomeKind::Oom) json["failure"]["peak_bytes"] = failure.peakBytes;
  if (flakyFailureCount)
    json["failure"]["rate"] = {{"failed", flakyFailureCount->failedRuns}, {"runs", flakyFailureCount->totalRuns}};
  for (const StackFrame& frame : std::span(failure.stack).first(std::min<size_t>(failure.stack.size(), 40)))
    json["failure"]["stack"].push_back(frame.symbol.empty() ? frame.location : frame.location + " " + frame.symbol);
  if (device)
    json["device"] = {{"name", device->name},
                      {"platform", device->platform},
                      {"platform_version", device->platformVersion},
                      {"driver_version", device->driverVersion},
                      {"library", device->library}};
  for (const SourceFile& header : bestTestCase.getHeaders()) json["headers"].push_back(header.name);
  for (const SourceFile& linked : bestTestCase.getLinkedSources()) json["linked_sources"].push_back(linked.name);
  if (bestTestCase.getLinkOptions()) json["link_options"] = *bestTestCase.getLinkOptions();
  if (workaround)
    json["workaround"] = {{"rewrites", workaround->rewrites}, {"checked", workaround->wasRun ? "run" : "build"}};
  json["private"] = privateData;
  json["call"] = options.toJson();
  if (!progressSamples.empty()) json["progress"] = convertProgressToJson(progressSamples);
  json["others"] = nlohmann::json::array();
  for (const SecondaryFailure& secondaryFailure : secondaryFailures)
    json["others"].push_back({{"file", secondaryFailure.file}, {"signature", secondaryFailure.signature}});
  json["passes"] = nlohmann::json::object();
  for (const auto& [pass, statistics] : passStatistics)
    json["passes"][std::string(pass)] = {{"edits_tried", statistics.editsTried},
                                         {"edits_kept", statistics.editsAccepted},
                                         {"tokens_removed", statistics.tokensRemoved}};
  return json;
}

std::string ReductionResult::formatSummary(const fs::path& directory) const {
  constexpr std::array statusPrefixes{"Reduced", "Interrupted. Reduced so far", "The budget ran out. Reduced so far"};
  constexpr size_t maxPrintedTokens = 2000;
  std::string text = status == Status::Complete && bestTestCase.countCodeTokens() <= maxPrintedTokens
                         ? bestTestCase.getLanguage().getReadableSource(bestTestCase) + "\n"
                         : "";
  text += fmt::format("{} from {} to {} {} in {:.1f} s, with {} compiles.\n",
                      statusPrefixes.at(static_cast<size_t>(status)), initialTokenCount, bestTestCase.countCodeTokens(),
                      bestTestCase.getLanguage().sizeUnit, seconds, compileCount);
  const auto addLine = [&](std::string_view label, const std::string& value) {
    text += fmt::format("  {:<9}{}\n", label, value);
  };
  addLine("failure", describeFailure(failure));
  if (!failure.differential.excludedOutputs.empty()) addLine("left out", failure.differential.excludedOutputs);
  if (flakyFailureCount)
    addLine("flaky", fmt::format("fails in {} of {} runs ({:.0f}%)", flakyFailureCount->failedRuns,
                                 flakyFailureCount->totalRuns, 100 * flakyFailureCount->getFailureRate()));
  if (device) addLine("device", compilerDescription);
  if (!formatBuildOptions(bestTestCase).empty()) addLine("options", formatBuildOptions(bestTestCase));
  addLine("result", directory / fmt::format("reduced{}", bestTestCase.getLanguage().fileExtension));
  if (!bestTestCase.getSettings("launch").empty()) addLine("launch", directory / "reduced.sim");
  for (const auto& [label, lineText] : summaryLines) addLine(label, lineText);
  for (const std::string& line : findingLines) addLine("", line);
  for (const SecondaryFailure& secondaryFailure : secondaryFailures)
    addLine("also met",
            fmt::format("{} ({})", secondaryFailure.signature, (directory / secondaryFailure.file).string()));
  return text;
}

std::string describePrivateData(const std::vector<std::string>& privateData) {
  constexpr size_t maxEntryLength = 120;
  std::vector<std::string> entries;
  for (const std::string& entry : privateData)
    entries.push_back(replaceControlCharacters(entry.substr(0, maxEntryLength)) +
                      (entry.size() > maxEntryLength ? "..." : ""));
  return "the report still contains your " + joinStrings(entries, ", ");
}

std::string describeFailure(const ExecutionResult& failure) {
  if (failure.kind == OutcomeKind::Hang)
    return fmt::format("{} (not finished after {:g} s)", failure.signature, std::floor(failure.seconds * 10) / 10);
  if (failure.kind == OutcomeKind::Oom)
    return fmt::format("{} (stopped at {})", failure.signature, formatByteSize(failure.peakBytes));
  if (failure.kind == OutcomeKind::WrongResult)
    return fmt::format("{} ({})", failure.signature, failure.output.substr(0, failure.output.find('\n')));
  return failure.kind == OutcomeKind::Interesting ? "the script finds it interesting" : failure.signature;
}

} // namespace clreduce
