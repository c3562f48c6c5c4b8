// Renders the batch summary as index.html: converts summary.json to the data of templates/index.html.in.
#include "reducer/batch/summary.h"
#include "reducer/store/template_renderer.h"

#include <fmt/format.h>

#include <cmath>

namespace clreduce {

namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view summaryPageTemplate =
#include "index.html.inc"
    ;
constexpr std::string_view entryListTemplate =
#include "entry_list.html.inc"
    ;

std::string formatCountWithNoun(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Returns the CSS colour for `bugIndex`. Consecutive hues differ by the golden angle, which keeps them
/// distinguishable.
std::string getBugColor(size_t bugIndex) { return fmt::format("hsl({} 65% 48%)", (210 + bugIndex * 137) % 360); }

std::string formatSizeRange(const std::set<size_t>& sizes) {
  if (sizes.empty()) return "";
  return sizes.size() == 1 ? std::to_string(*sizes.begin()) : fmt::format("{}–{}", *sizes.begin(), *sizes.rbegin());
}

/// Returns the data of a collapsible list of `entries` with `title`, or null if there is no entry.
Json buildEntryListData(const std::string& title, const Json& entries) {
  if (entries.empty()) return nullptr;
  Json list{{"title", title}};
  for (const Json& entry : entries)
    list["entries"].push_back({{"file", entry["file"]},
                               {"device", entry["device"]},
                               {"initialTokens", entry.value("tokens", Json())},
                               {"currentTokens", entry.value("tokens_so_far", Json())},
                               {"reason", entry.value("reason", Json())}});
  return list;
}

Json buildBugData(const Json& bug, size_t bugIndex) {
  std::set<size_t> initialSizes;
  std::set<size_t> reducedSizes;
  Json results = Json::array();
  for (const Json& result : bug["results"]) {
    reducedSizes.insert(result["tokens"].get<size_t>());
    for (const Json& input : result["inputs"]) initialSizes.insert(input["tokens"].get<size_t>());
    const std::string inputsTitle = "from " + formatCountWithNoun(countFiles(result["inputs"]), "input");
    results.push_back({{"kernel", result["kernel"]},
                       {"tokens", result["tokens"]},
                       {"buildOptions", result["build_options"]},
                       {"report", result["report"]},
                       {"inputs", buildEntryListData(inputsTitle, result["inputs"])}});
  }
  for (const Json& input : bug["unfinished"]) initialSizes.insert(input["tokens"].get<size_t>());
  const std::string unfinishedTitle = formatCountWithNoun(countFiles(bug["unfinished"]), "input") + " not yet reduced";
  return {{"color", getBugColor(bugIndex)},
          {"signature", bug["signature"]},
          {"devices", bug["devices"]},
          {"count", bug["count"]},
          {"initialSizes", formatSizeRange(initialSizes)},
          {"reducedSizes", formatSizeRange(reducedSizes)},
          {"hasPrivateData", !bug["private"].empty()},
          {"privateData", bug["private"]},
          {"results", results},
          {"unfinished", buildEntryListData(unfinishedTitle, bug["unfinished"])}};
}

/// Returns the data of the tables of the primary and of the secondary failures in `bugs`, without empty tables.
Json buildBugTablesData(const Json& bugs) {
  Json tables = Json::array();
  for (const bool isSecondary : {false, true}) {
    Json rows = Json::array();
    for (size_t bugIndex = 0; bugIndex < bugs.size(); ++bugIndex)
      if (bugs[bugIndex]["met_on_the_way"] == isSecondary) rows.push_back(buildBugData(bugs[bugIndex], bugIndex));
    if (!rows.empty())
      tables.push_back({{"heading", isSecondary ? "Secondary failures" : "Failures of the inputs"}, {"bugs", rows}});
  }
  return tables;
}

/// Returns the data of a plot of the token count, on a logarithmic axis, against time. It has one curve for each
/// distinct result and each unfinished reduction in `bugs`. Returns null if there is no curve.
Json buildProgressPlotData(const Json& bugs) {
  constexpr double left = 70;
  constexpr double right = 700;
  constexpr double top = 15;
  constexpr double bottom = 280;
  constexpr int timeIntervalCount = 4;
  std::vector<std::pair<size_t, const Json*>> curves;
  double maxSeconds = 0.1;
  double decadeCount = 1;
  for (size_t bugIndex = 0; bugIndex < bugs.size(); ++bugIndex)
    for (const char* listKey : {"results", "unfinished"})
      for (const Json& reduction : bugs[bugIndex][listKey])
        if (reduction.contains("progress")) curves.emplace_back(bugIndex, &reduction["progress"]);
  for (const auto& [bugIndex, samples] : curves)
    for (const Json& sample : *samples) {
      maxSeconds = std::max(maxSeconds, sample[0].get<double>());
      decadeCount = std::max(decadeCount, std::ceil(std::log10(sample[2].get<double>() + 1)));
    }
  if (curves.empty()) return nullptr;
  const auto formatX = [&](double seconds) {
    return fmt::format("{:.1f}", left + (right - left) * seconds / maxSeconds);
  };
  const auto formatY = [&](double tokens) {
    return fmt::format("{:.1f}", bottom - (bottom - top) * std::log10(std::max(tokens, 1.0)) / decadeCount);
  };
  Json plot{{"left", left}, {"right", right}};
  for (int decade = 0; decade <= static_cast<int>(decadeCount); ++decade) {
    const double tokens = std::pow(10, decade);
    plot["tokenTicks"].push_back({{"y", formatY(tokens)}, {"label", fmt::format("{:.0f}", tokens)}});
  }
  for (int tick = 0; tick <= timeIntervalCount; ++tick) {
    const double seconds = maxSeconds * tick / timeIntervalCount;
    plot["timeTicks"].push_back({{"x", formatX(seconds)}, {"label", fmt::format("{:.1f}", seconds)}});
  }
  for (const auto& [bugIndex, samples] : curves) {
    std::vector<std::string> points;
    for (const Json& sample : *samples) points.push_back(formatX(sample[0]) + "," + formatY(sample[2]));
    plot["curves"].push_back({{"color", getBugColor(bugIndex)},
                              {"points", joinStrings(points)},
                              {"signature", bugs[bugIndex]["signature"]}});
  }
  return plot;
}

/// Returns the data of the non-empty lists of inputs in `summary` that belong to no bug.
Json buildOtherInputsData(const Json& summary) {
  Json lists = Json::array();
  for (const auto& [key, description] : {std::pair<const char*, const char*>{"passed", "passed"},
                                         {"inconclusive", "are inconclusive"},
                                         {"unreadable", "could not be read"},
                                         {"refused", "are invalid, or produced no result"},
                                         {"other_failures", "have a different failure than requested"},
                                         {"not_tried", "have not been tried yet"}})
    if (!summary[key].empty())
      lists.push_back(buildEntryListData(fmt::format("{} {}", countFiles(summary[key]), description), summary[key]));
  return lists;
}

} // namespace

std::string renderSummaryPage(const nlohmann::ordered_json& summary) {
  const Json& bugs = summary["bugs"];
  const auto primarySignatureCount =
      static_cast<size_t>(std::ranges::count_if(bugs, [](const Json& bug) { return bug["met_on_the_way"] == false; }));
  const Json page{{"signatureCount", formatCountWithNoun(primarySignatureCount, "failure signature")},
                  {"inputCount", formatCountWithNoun(summary["inputs"], "input")},
                  {"status", summary["status"]},
                  {"passedCount", formatCountWithNoun(countFiles(summary["passed"]), "input")},
                  {"inconclusiveCount", countFiles(summary["inconclusive"])},
                  {"tables", buildBugTablesData(bugs)},
                  {"plot", buildProgressPlotData(bugs)},
                  {"otherInputs", buildOtherInputsData(summary)}};
  return renderTemplate(summaryPageTemplate, page, {{"entryList", entryListTemplate}});
}

} // namespace clreduce
