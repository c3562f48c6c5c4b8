#include "reducer/batch/summary.h"

#include <cmath>

namespace clreduce {

namespace {

using Json = nlohmann::ordered_json;

void appendIfAbsent(Json& list, const std::string& text) {
  if (std::ranges::count(list, Json(text)) == 0) list.push_back(text);
}

/// Adds the complete `result` of `batchEntry` to `bug`. Results with equal source and build options are merged.
void addReducedEntry(Json& bug, const BatchEntry& batchEntry, const EntryResult& result) {
  const auto isSameResult = [&](const Json& knownResult) {
    return knownResult["kernel"] == result.source && knownResult["build_options"] == result.buildOptions;
  };
  Json& results = bug["results"];
  auto mergedResult = std::ranges::find_if(results, isSameResult);
  if (mergedResult == results.end())
    mergedResult = results.insert(results.end(), Json{{"kernel", result.source},
                                                      {"build_options", result.buildOptions},
                                                      {"tokens", result.tokenCount},
                                                      {"report", nullptr},
                                                      {"progress", convertProgressToJson(result.progressSamples)},
                                                      {"inputs", Json::array()}});
  if (result.hasReport) {
    if ((*mergedResult)["report"].is_null())
      (*mergedResult)["report"] = batchEntry.getRelativeDirectory() + "/report/report.md";
    for (const std::string& privateItem : result.privateData) appendIfAbsent(bug["private"], privateItem);
  }
  (*mergedResult)["inputs"].push_back({{"file", batchEntry.input.string()},
                                       {"device", batchEntry.compilerDescription},
                                       {"tokens", batchEntry.tokenCount},
                                       {"folder", batchEntry.getRelativeDirectory()}});
}

void addFailingEntry(Json& bug, const BatchEntry& batchEntry) {
  bug["met_on_the_way"] = batchEntry.isSecondaryFailure;
  appendIfAbsent(bug["devices"], batchEntry.compilerDescription);
  const std::optional<EntryResult>& result = batchEntry.result;
  if (result && result->isComplete) return addReducedEntry(bug, batchEntry, *result);
  // Omit the source of an unfinished reduction, because it is still the user's private code.
  Json& entry = bug["unfinished"].emplace_back(Json{{"file", batchEntry.input.string()},
                                                    {"device", batchEntry.compilerDescription},
                                                    {"tokens", batchEntry.tokenCount}});
  if (result)
    entry.update(Json{{"folder", batchEntry.getRelativeDirectory()},
                      {"tokens_so_far", result->tokenCount},
                      {"progress", convertProgressToJson(result->progressSamples)}});
}

} // namespace

size_t countFiles(const nlohmann::ordered_json& entries) {
  std::set<std::string> files;
  for (const Json& entry : entries) files.insert(entry["file"].get<std::string>());
  return files.size();
}

nlohmann::ordered_json buildBatchSummary(const BatchState& batchState, std::string_view status, double seconds) {
  using enum BatchEntry::State;
  const std::map<BatchEntry::State, const char*> listKeysByState{
      {Untested, "not_tried"},          {Passed, "passed"},
      {Unreadable, "unreadable"},       {Rejected, "refused"},
      {OtherFailure, "other_failures"}, {Inconclusive, "inconclusive"}};
  std::set<fs::path> files;
  std::map<size_t, std::set<fs::path>> filesByBug;
  for (const BatchEntry& batchEntry : batchState.entries) {
    if (!batchEntry.isSecondaryFailure) files.insert(batchEntry.input);
    if (batchEntry.state == Failing) filesByBug[batchEntry.signatureIndex].insert(batchEntry.input);
  }
  Json summary{{"format", 1},
               {"status", status},
               {"seconds", std::round(seconds)},
               {"inputs", files.size()},
               {"bugs", Json::array()}};
  for (const auto& [state, listKey] : listKeysByState) summary[listKey] = Json::array();
  Json bugs = Json::array();
  for (const std::string& signature : batchState.signatures)
    bugs.push_back({{"signature", signature},
                    {"met_on_the_way", false},
                    {"count", filesByBug[bugs.size()].size()},
                    {"devices", Json::array()},
                    {"private", Json::array()},
                    {"results", Json::array()},
                    {"unfinished", Json::array()}});
  for (const BatchEntry& batchEntry : batchState.entries) {
    if (batchEntry.state == BatchEntry::State::Failing) {
      addFailingEntry(bugs[batchEntry.signatureIndex], batchEntry);
    } else if (!batchEntry.isSecondaryFailure) {
      Json& entry = summary[listKeysByState.at(batchEntry.state)].emplace_back(
          Json{{"file", batchEntry.input.string()}, {"device", batchEntry.compilerDescription}});
      if (!batchEntry.detail.empty()) entry["reason"] = batchEntry.detail;
    }
  }
  for (const bool isSecondary : {false, true})
    for (const Json& bug : bugs)
      if (bug["count"] != 0 && bug["met_on_the_way"] == isSecondary) summary["bugs"].push_back(bug);
  return summary;
}

} // namespace clreduce
