// Migration of a batch from the older formats that reducer/store/migration.h lists.
//
// The keys of entries have changed, and the triage journals and the names of the reduction directories depend on them.
// The migration moves no files. It finds the older key of each stored entry, and records that key as an alias in
// state/batch.json, which is replaced atomically. A later run with other inputs or options adds their aliases.
#pragma once

#include "reducer/batch/batch_state.h"

namespace clreduce {

class BatchMigration {
public:
  /// Prepares to add to `aliases` for the batch of `settings`, whose directory was created in `format`. For the current
  /// format, the member functions do nothing.
  BatchMigration(const Settings& settings, int format, FrontendClient& frontend, KeyAliases& aliases);

  /// Adds an alias for `key`, the key of the readable input of `inputSettings` on the device group of `firstDevice`, if
  /// that entry is stored under an older key.
  void migrateEntryKey(const std::string& key, const Settings& inputSettings, const std::string& firstDevice);
  /// Adds an alias for each secondary failure that is stored under an older key.
  void migrateSecondaryKeys();

private:
  /// Returns the data that the older key of the input of `inputSettings` covers, or std::nullopt if the key is
  /// unchanged.
  std::optional<std::string> getLegacyContent(Settings inputSettings) const;

  const Settings& settings_;
  int format_;
  FrontendClient& frontend_;
  KeyAliases& aliases_;
  /// The stored triage records by entry key. Empty for the current format.
  std::map<std::string, nlohmann::json> recordsByKey_;
};

} // namespace clreduce
