#include "reducer/batch/batch_migration.h"

#include "common/encoding.h"
#include "oracle/include_options.h"
#include "passes/frontend/included_headers.h"
#include "reducer/store/migration.h"

namespace clreduce {

namespace {

/// Returns `edit`, of the pass `flatten`, in the binary layout of formats 1 and 2.
std::string encodeLegacyEdit(const Edit& edit) {
  using Copy = std::tuple<uint32_t, uint32_t, uint32_t>;
  std::vector<std::tuple<uint32_t, uint32_t, std::string, std::vector<Copy>, bool, bool>> replacements;
  for (const Replacement& replacement : edit.replacements) {
    std::vector<Copy> copies;
    for (const Text::Copy& copy : replacement.text.copies)
      copies.emplace_back(copy.offset, copy.sourceOffset, copy.size);
    replacements.emplace_back(replacement.begin, replacement.end, replacement.text.bytes, std::move(copies),
                              replacement.removesComma, replacement.isDependent);
  }
  constexpr uint16_t flattenPassIndex = 0;
  return encode(
      std::tuple(replacements, edit.kind, flattenPassIndex, edit.tokensRemoved, edit.seriesId, edit.isSmallDecrement));
}

} // namespace

BatchMigration::BatchMigration(const Settings& settings, int format, FrontendClient& frontend, KeyAliases& aliases)
    : settings_(settings), format_(format), frontend_(frontend), aliases_(aliases) {
  if (format == currentStateFormat) return;
  for (const nlohmann::json& record : readTriageRecords(settings.output))
    recordsByKey_.emplace(record.value("key", ""), record);
}

std::optional<std::string> BatchMigration::getLegacyContent(Settings inputSettings) const {
  const Input input = readInput(inputSettings);
  if (format_ > 1 && !hasComputedIncludes(input.testCase)) return std::nullopt;
  std::string content = getInputText(input, inputSettings.input);
  const bool hasIncludeDirectory = std::ranges::any_of(input.testCase.getOptions(), isIncludeOption);
  if (hasIncludeDirectory && content.contains("include"))
    for (const Edit& preprocessEdit : getEditsOrNone(frontend_.runPassWithoutAst(input.testCase, "flatten")))
      content += encodeLegacyEdit(preprocessEdit);
  return content;
}

void BatchMigration::migrateEntryKey(const std::string& key, const Settings& inputSettings,
                                     const std::string& firstDevice) {
  const bool isResolved = recordsByKey_.contains(key) || aliases_.contains(key);
  if (recordsByKey_.empty() || isResolved) return;
  const std::optional<std::string> content = getLegacyContent(inputSettings);
  if (!content) return;
  const std::string legacyKey =
      computeEntryKey(inputSettings.input, *content, computeLegacyIdentity(settings_, format_), firstDevice);
  if (recordsByKey_.contains(legacyKey)) aliases_[key] = legacyKey;
}

void BatchMigration::migrateSecondaryKeys() {
  if (format_ != 1) return; // Format 2 has the same keys as the current format.
  std::set<std::string> signatures;
  std::error_code ignoredError;
  for (const auto& directory : fs::directory_iterator(settings_.output / "cases", ignoredError))
    if (const auto result = EntryResult::tryLoadResult(directory))
      for (const ReductionResult::SecondaryFailure& failure : result->secondaryFailures)
        signatures.insert(failure.signature);
  std::set<std::pair<std::string, std::string>> environments;
  for (const auto& [key, record] : recordsByKey_)
    environments.emplace(record.value("driver", ""), record.value("case", ""));

  const std::string identity = settings_.computeIdentity();
  const std::string legacyIdentity = computeLegacyIdentity(settings_, format_);
  for (const auto& [compilerDescription, directoryFingerprint] : environments) {
    const BatchEntry primaryEntry{.input = {},
                                  .device = {},
                                  .compilerDescription = compilerDescription,
                                  .directoryFingerprint = directoryFingerprint};
    for (const std::string& signature : signatures) {
      const BatchEntry legacyEntry{.input = {},
                                   .device = {},
                                   .isSecondaryFailure = true,
                                   .key = computeSecondaryKey(signature, primaryEntry, legacyIdentity),
                                   .compilerDescription = compilerDescription};
      if (recordsByKey_.contains(legacyEntry.key) || fs::exists(settings_.output / legacyEntry.getRelativeDirectory()))
        aliases_[computeSecondaryKey(signature, primaryEntry, identity)] = legacyEntry.key;
    }
  }
}

} // namespace clreduce
