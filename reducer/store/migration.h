// Migration of the manifest and of the state of a reduction from older formats. It runs when a directory is opened.
// reducer/batch/batch_migration.h migrates a batch. No other code depends on an older format.
//
//   Format 1  version 0.1.0; the manifest has no checksums, and the options have a binary identity
//   Format 2  commit 7337b42; its search differs, and its hashes cover the binary encoding of edits
//
// These functions only read the directory. Their callers append to the manifest or atomically replace one file, so an
// interrupted migration loses nothing, and the next run repeats it.
#pragma once

#include "reducer/input/reduction_options.h"
#include "reducer/store/output_directory.h"

namespace clreduce {

/// The format of the files under state/ that this version writes.
inline constexpr int currentStateFormat = 3;

/// Returns the (file name, checksum) pairs that `manifest`, of `directory`, lacks because an older version wrote it.
std::vector<std::pair<std::string, std::string>> findMissingManifestEntries(const fs::path& directory,
                                                                            const Manifest& manifest);

/// Returns `state`, the content of state/state.json, in the current format, for a reduction of `input` with `options`.
/// The result for an older format names no version, so that run resumes from its best test case and is not replayed.
nlohmann::ordered_json migrateReductionState(nlohmann::ordered_json state, const ReductionOptions& options,
                                             const TestCase& input);

/// Returns the value that `options.computeIdentity()` had in the state format `format`.
std::string computeLegacyIdentity(const ReductionOptions& options, int format);

} // namespace clreduce
