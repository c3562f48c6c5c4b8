// The summary of a batch, as summary.json and index.html.
#pragma once

#include "reducer/batch/batch_state.h"

namespace clreduce {

/// Returns the content of summary.json for `batchState`, with the given `status` and elapsed `seconds`.
nlohmann::ordered_json buildBatchSummary(const BatchState& batchState, std::string_view status, double seconds);
/// Returns the number of distinct files in `entries`, a list of summary.json with one entry per file and device.
size_t countFiles(const nlohmann::ordered_json& entries);
/// Returns `summary` as a self-contained HTML page.
std::string renderSummaryPage(const nlohmann::ordered_json& summary);

} // namespace clreduce
