#pragma once
// The format of workarounds.json, and the matching of its entries against an application's builds in `clreduce exec`.

#include "common/files.h"
#include "common/string_utils.h"
#include "oracle/drivers.h"
#include "oracle/header_lookup.h"

#include <map>
#include <optional>

namespace clreduce {

/// The environment variable that passes the workaround directory from `clreduce exec` to the capture library.
inline constexpr const char* sourceOverridesVariable = "CLREDUCE_WORKAROUNDS";

/// The environment variable that names a log file. The capture library appends to it the index of each workaround whose
/// source the application uses.
inline constexpr const char* sourceOverrideLogVariable = "CLREDUCE_WORKAROUND_LOG";

/// The arguments of one `clBuildProgram` or `clCompileProgram`.
struct BuildRequest {
  std::string source, options;
  fs::path workingDirectory;
  Environment driverVariables{};
  /// The header contents, keyed by name. Set only for `clCompileProgram`.
  std::optional<std::map<std::string, std::string>> embeddedHeaders{};
};

/// A workaround that is applied at run time: replacement source and options for one build on one driver.
struct SourceOverride {
  static constexpr int formatVersion = 2;
  static constexpr const char* fileName = "workarounds.json";

  /// Format 1 identifies a build by one digest, and its headers by their absolute paths.
  struct Format1Identity {
    std::string buildDigest;
    std::map<std::string, std::string> headerDigests;
  };

  std::string device, driverVersion;
  std::string sourceDigest;
  std::string optionsDigest; ///< The result of `computeOptionsDigest` for the original build.
  std::vector<HeaderLookup> headerLookups;
  std::string file;            ///< The path of the replacement source, relative to the output directory.
  bool isPreprocessed = false; ///< True if the replacement source needs no `-D`, `-U` or `-I` option.
  std::vector<std::string> droppedOptions{}, addedOptions{};
  /// The build's identity in a format 1 file. If set, it replaces `optionsDigest` and `headerLookups`.
  std::optional<Format1Identity> format1Identity{};

  /// Returns a digest of the options of `build` other than `-I`, with the macros that driver variables add.
  static std::string computeOptionsDigest(const BuildRequest& build);
  /// Returns a description of how the options or headers of `build` differ from those of the original build, or an
  /// empty string if they match.
  std::string findMismatch(const BuildRequest& build) const;
  /// Returns the build options for the replacement source, derived from the application's `originalOptions`.
  std::string adjustOptions(const std::string& originalOptions) const;

  /// Returns the entries of workarounds.json in `directory`. Throws a usage error if that file is missing, malformed or
  /// from a newer version.
  static std::vector<SourceOverride> load(const fs::path& directory);
  /// Returns the contents of workarounds.json for `overrides`.
  static std::string formatJson(const std::vector<SourceOverride>& overrides);
};

} // namespace clreduce
