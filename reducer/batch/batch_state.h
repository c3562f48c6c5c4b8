// The state of a batch: its entries, their triage results and their reductions.
#pragma once

#include "reducer/batch/batch_inputs.h"
#include "reducer/batch/entry_result.h"
#include "reducer/store/migration.h"
#include "reducer/store/output_directory.h"

#include <nlohmann/json.hpp>

#include <deque>

namespace clreduce {

/// One input on one device.
struct BatchEntry {
  /// The state of an entry. It is stored as an integer, so the order of the enumerators must not change.
  enum class State : uint8_t { Untested, Passed, Unreadable, Rejected, OtherFailure, Failing, Inconclusive };

  fs::path input;
  std::string device; ///< The device name as specified on the command line.
  bool isSecondaryFailure = false;
  std::string key{}; ///< The hash of the input and the options.
  State state = State::Untested;
  std::string compilerDescription{}; ///< The description of the compiler, including the driver version.
  /// The hash of the compiler, its environment variables and the launch.
  std::string environmentHash{};
  /// The value that distinguishes the reduction directory from the directories of earlier environments.
  std::string directoryFingerprint{};
  /// For a secondary failure, the input whose reduction found it.
  fs::path primaryInput{};
  std::string detail{};                ///< The failure signature, or the reason why the entry is not reduced.
  bool isResourceLimitFailure = false; ///< True if the failure is a hang or an out-of-memory failure.
  size_t tokenCount = 0;
  size_t signatureIndex = 0; ///< The index of the entry's signature in `BatchState::signatures`.
  InputProperties inputProperties{};
  /// The result of the reduction, or `std::nullopt` if none has been saved.
  std::optional<EntryResult> result{};

  bool isReduced() const { return result && result->isComplete; }
  bool needsReduction() const { return state == State::Failing && !isReduced(); }
  /// Returns the directory of this entry's reduction, relative to the batch's output directory.
  std::string getRelativeDirectory() const;
};

/// Maps the key of an entry to the key under which an older version has stored that entry.
using KeyAliases = std::map<std::string, std::string>;

/// Returns the key of `input` on the group of devices that starts with `firstDevice`. `content` is the input data that
/// the result depends on, and `identity` identifies the options.
std::string computeEntryKey(const fs::path& input, const std::string& content, const std::string& identity,
                            const std::string& firstDevice);
/// Returns the key of the secondary failure `signature`, which the reduction of `primaryEntry` has found under the
/// options with `identity`.
std::string computeSecondaryKey(const std::string& signature, const BatchEntry& primaryEntry,
                                const std::string& identity);
/// Returns the records in all triage journals of `batchDirectory`.
std::vector<nlohmann::json> readTriageRecords(const fs::path& batchDirectory);

/// The entries of a batch and their results. The entire state can be reloaded from the output directory.
class BatchState {
public:
  /// Collects the inputs of `settings`. In a Slurm task, `shard` is (task index, task count), and selects a subset of
  /// the entries.
  BatchState(const Settings& settings, std::optional<std::pair<unsigned, unsigned>> shard);

  /// Returns the settings for a single check or reduction of `entry`.
  Settings getEntrySettings(const BatchEntry& entry) const;
  /// Returns true if `entry` belongs to this task's shard, or if there is no shard.
  bool isAssignedToThisTask(const BatchEntry& entry) const;
  /// Appends the state of `entry` to this task's triage journal.
  void saveEntry(const BatchEntry& entry);
  /// Reloads the triage journals and the results of all tasks, and groups the failing entries by signature.
  void reloadEntries();
  /// Sets the `result` that this process has computed for `entry`, and appends an entry for each secondary failure with
  /// a new signature. References to entries stay valid.
  void recordResult(BatchEntry& entry, EntryResult result);
  /// Reloads the saved result, if any, of a reduction of `entry` that returned no result, and records it like
  /// `recordResult`.
  void reloadResult(BatchEntry& entry);
  /// Saves the format and the key aliases in `directory`, the batch's output directory.
  void saveHeader(OutputDirectory& directory) const;
  /// Returns the indices of the entries that need a reduction: the smallest of each signature first, then the second
  /// smallest, and so on.
  std::vector<size_t> getReductionQueue() const;
  /// Returns the files that the batch reads.
  const std::set<fs::path>& getInputFiles() const { return inputFiles_; }
  /// Returns the directories under cases/ that any run of this batch has created.
  std::vector<fs::path> findReductionDirectories() const;

  const fs::path& getOutputPath() const { return settings_.output; }

  std::deque<BatchEntry> entries;
  std::vector<std::string> signatures; ///< The distinct failure signatures.

private:
  void loadHeader();
  std::string resolveKey(const std::string& key) const;
  /// Sets the result of each entry at or after `firstIndex`, including the entries that this function appends.
  void loadResults(size_t firstIndex);
  void appendSecondaryEntries(const BatchEntry& entry);
  void assignSignatureIndex(BatchEntry& entry);
  void restoreEntry(BatchEntry& entry) const;

  const Settings& settings_;
  std::optional<std::pair<unsigned, unsigned>> shard_;
  std::string optionsIdentity_;
  /// The state format of the clreduce version that created the output directory.
  int initialFormat_ = currentStateFormat;
  KeyAliases keyAliases_;
  /// The results that this process has computed, by relative directory.
  std::map<std::string, EntryResult> ownResults_;
  std::set<fs::path> inputFiles_;
  std::optional<Journal> journal_;
  std::map<std::string, nlohmann::json> journalRecords_; ///< The latest journal record for each entry key.
};

} // namespace clreduce
