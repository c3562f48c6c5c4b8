#include "reducer/store/migration.h"

#include "common/encoding.h"
#include "passes/passes.h"
#include "reducer/store/reduction_store.h"

#include <algorithm>

namespace clreduce {

namespace {

/// Converts `passes` to their indices in the pass table of format 1, and omits passes that it did not have.
std::vector<uint16_t> convertToFormat1PassIndices(const std::vector<uint16_t>& passes) {
  static const std::vector<std::string> names = splitString(
      "flatten comments conditionals includes headers defines macros sizes arguments declarations linkage "
      "repetitions statements parameters options link unwrap operands values fields initialisers formats "
      "qualifiers kernels returns inline-functions inline-variables scopes merge-variables merge-functions "
      "reuse typedefs structs arrays pointers types vectors swizzles elements fold constants literals control "
      "unroll join lines brackets tokens names repeat split",
      " ");
  std::vector<uint16_t> indices;
  for (const uint16_t pass : passes)
    if (const auto found = std::ranges::find(names, getAllPasses()[pass].name); found != names.end())
      indices.push_back(static_cast<uint16_t>(found - names.begin()));
  return indices;
}

/// Returns true if the user has modified the file `name` in `directory`, which has format 1. That version updated
/// result.json, summary.json or state/verdicts whenever it wrote another file, except for recheck.xml.
bool isFormat1FileModified(const fs::path& directory, const std::string& name) {
  std::error_code ignoredError;
  fs::file_time_type latestWriteTime = fs::file_time_type::min();
  for (const char* updatedFile : {"result.json", "summary.json", "state/verdicts"})
    latestWriteTime = std::max(latestWriteTime, fs::last_write_time(directory / updatedFile, ignoredError));
  return name != "recheck.xml" && fs::last_write_time(directory / name) - std::chrono::seconds(1) > latestWriteTime;
}

} // namespace

std::vector<std::pair<std::string, std::string>> findMissingManifestEntries(const fs::path& directory,
                                                                            const Manifest& manifest) {
  std::vector<std::pair<std::string, std::string>> missingEntries;
  for (const auto& [name, checksums] : manifest) {
    const bool lacksChecksum = checksums.empty() && !isAppendOnlyFile(name);
    if (lacksChecksum && isPathInsideDirectory(directory, name) && fs::is_regular_file(directory / name))
      missingEntries.emplace_back(
          name, isFormat1FileModified(directory, name) ? "changed" : computeDigest(readFile(directory / name)));
  }
  // Format 1 did not track the triage journals.
  std::error_code ignoredError;
  for (const auto& file : fs::directory_iterator(directory / "state/triage", ignoredError))
    if (const std::string name = "state/triage" / file.path().filename();
        !manifest.contains(name) && !Journal::readLines(file).empty())
      missingEntries.emplace_back(name, "");
  return missingEntries;
}

nlohmann::ordered_json migrateReductionState(nlohmann::ordered_json state, const ReductionOptions& options,
                                             const TestCase& input) {
  const int format = state.value("format", 0);
  if (state.empty() || format >= currentStateFormat) return state;
  const bool isSameInvocation =
      state.value("call", "") == computeDigest(computeLegacyIdentity(options, format) + input.getText());
  return {{"format", currentStateFormat}, {"call", isSameInvocation ? computeInvocationHash(options, input) : ""}};
}

std::string computeLegacyIdentity(const ReductionOptions& options, int format) {
  if (format != 1) return options.computeIdentity();
  return encode(std::tuple(options.buildOptions, options.command, options.script.first, options.controlDevices,
                           options.controlOptions, options.usesSandbox, options.failureKinds, options.outputPattern,
                           options.signature, options.lastStage, options.timeout, options.memory, options.reference,
                           options.referenceOptions, options.tolerance, options.checksUndefinedBehavior,
                           convertToFormat1PassIndices(options.getEnabledPasses()), options.keptDeclarations,
                           options.allowInvalid));
}

} // namespace clreduce
