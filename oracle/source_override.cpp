#include "oracle/source_override.h"

#include "common/build_options.h"
#include "common/digest.h"
#include "common/error.h"
#include "oracle/include_options.h"
#include "oracle/includes.h"

#include <nlohmann/json.hpp>

#include <set>

namespace clreduce {

namespace {

std::vector<fs::path> getBuildSearchPath(const BuildRequest& build) {
  return getIncludeSearchPath(splitOptions(build.options), build.workingDirectory);
}

/// Repeats the `lookups` for `build`, and returns the name of the first header that differs.
std::optional<std::string> findChangedHeader(const std::vector<HeaderLookup>& lookups, const BuildRequest& build) {
  const fs::path embeddedDirectory = "/dev/null"; // No real file can exist below this path.
  std::map<fs::path, std::string> embeddedHeaders;
  for (const auto& [name, text] : build.embeddedHeaders.value_or(std::map<std::string, std::string>{}))
    embeddedHeaders[(embeddedDirectory / fs::path(name).relative_path()).lexically_normal()] = text;
  std::vector<fs::path> searchPath = getBuildSearchPath(build);
  searchPath.insert(searchPath.begin(), embeddedDirectory);
  searchPath.emplace_back("/"); // a captured source uses absolute paths relative to the root
  std::vector<fs::path> foundPaths;
  for (const HeaderLookup& lookup : lookups) {
    std::vector<fs::path> directories = searchPath;
    if (!lookup.isAngled && lookup.includerIndex >= 0)
      directories.insert(directories.begin(), foundPaths.at(lookup.includerIndex).parent_path());
    fs::path& path = foundPaths.emplace_back();
    std::string digest;
    for (auto directory = directories.begin(); directory != directories.end() && digest.empty(); ++directory) {
      path = *directory / lookup.name;
      std::error_code ignoredError;
      if (const auto embedded = embeddedHeaders.find(path.lexically_normal()); embedded != embeddedHeaders.end())
        digest = computeDigest(embedded->second);
      else if (fs::is_regular_file(path, ignoredError))
        digest = computeDigest(readFileOrEmpty(path));
    }
    if (digest != lookup.digest) return lookup.name;
  }
  return std::nullopt;
}

/// Returns true if `build` has the options and headers that the format 1 `identity` records.
bool matchesFormat1(const SourceOverride::Format1Identity& identity, const BuildRequest& build) {
  std::vector<std::string> directories;
  for (const fs::path& directory : getBuildSearchPath(build))
    directories.push_back(fs::weakly_canonical(directory) / "");
  // Each header is identified by the index of its innermost include directory and by its digest.
  std::set<std::pair<size_t, std::string>> headers;
  for (const auto& [path, text] :
       findIncludedFiles({build.source}, splitOptions(build.options), build.workingDirectory)) {
    const std::string realPath = fs::weakly_canonical(path);
    const auto getPrefixLength = [&](const std::string& directory) {
      return realPath.starts_with(directory) ? directory.size() : 0;
    };
    headers.emplace(std::ranges::max_element(directories, {}, getPrefixLength) - directories.begin(),
                    computeDigest(text));
  }
  std::vector<std::string> digestInputs = removeIncludeOptions(splitOptions(build.options));
  for (const auto& [index, digest] : headers) digestInputs.push_back(digest);
  std::vector<std::string> embeddedTexts;
  for (const auto& [name, text] : build.embeddedHeaders.value_or(std::map<std::string, std::string>{}))
    embeddedTexts.push_back(text);
  std::ranges::sort(embeddedTexts);
  return identity.buildDigest ==
             computeDigest(joinStrings(digestInputs) +
                           (build.embeddedHeaders ? " compiled with " + joinStrings(embeddedTexts) : "")) &&
         std::ranges::all_of(identity.headerDigests, [](const auto& header) {
           return computeDigest(readFileOrEmpty(header.first)) == header.second;
         });
}

SourceOverride parseSourceOverride(const nlohmann::json& json, int fileFormatVersion) {
  SourceOverride sourceOverride{.device = json.at("device"),
                                .driverVersion = json.at("driverVersion"),
                                .sourceDigest = json.at("sourceDigest"),
                                .file = json.at("file"),
                                .isPreprocessed = json.at("isFlat"),
                                .droppedOptions = json.at("droppedOptions"),
                                .addedOptions = json.at("addedOptions")};
  if (fileFormatVersion == 1) {
    sourceOverride.format1Identity = {json.at("build"), json.at("includes")};
    return sourceOverride;
  }
  sourceOverride.optionsDigest = json.at("optionsDigest");
  for (const nlohmann::json& lookup : json.at("headers"))
    sourceOverride.headerLookups.push_back(
        {lookup.at("name"), lookup.at("isAngled"), lookup.at("includer"), lookup.at("digest")});
  return sourceOverride;
}

} // namespace

std::string SourceOverride::computeOptionsDigest(const BuildRequest& build) {
  std::vector<std::string> options = removeIncludeOptions(splitOptions(build.options));
  for (const auto& [name, value] : build.driverVariables)
    std::ranges::copy_if(splitOptions(value), std::back_inserter(options), isPreprocessorOption);
  return computeDigest(joinStrings(options) + (build.embeddedHeaders ? " (compile)" : ""));
}

std::string SourceOverride::findMismatch(const BuildRequest& build) const {
  if (format1Identity) return matchesFormat1(*format1Identity, build) ? "" : "other build options or headers";
  if (optionsDigest != computeOptionsDigest(build)) return fmt::format("other build options than '{}'", build.options);
  const auto header = findChangedHeader(headerLookups, build);
  return header ? fmt::format("other contents of the header {}", *header) : "";
}

std::string SourceOverride::adjustOptions(const std::string& originalOptions) const {
  std::vector<std::string> options = splitOptions(originalOptions);
  std::erase_if(options, [&](const std::string& option) {
    return (isPreprocessed && isPreprocessorOption(option)) || std::ranges::count(droppedOptions, option) > 0;
  });
  return joinStrings(options) + " " + joinStrings(addedOptions);
}

std::vector<SourceOverride> SourceOverride::load(const fs::path& directory) {
  if (!fs::exists(directory / fileName))
    throw Error(ExitCode::UsageError,
                "{} contains no workaround for a device. Specify the output directory of clreduce fix",
                directory.string());
  try {
    const auto json = nlohmann::json::parse(readFile(directory / fileName));
    if (json.at("format") > formatVersion)
      throw Error(ExitCode::UsageError,
                  "{} was written by a newer version of clreduce. Upgrade clreduce, or run clreduce fix again",
                  directory.string());
    std::vector<SourceOverride> overrides;
    for (const nlohmann::json& entry : json.at("workarounds"))
      overrides.push_back(parseSourceOverride(entry, json.at("format")));
    return overrides;
  } catch (const nlohmann::json::exception& error) {
    throw Error(ExitCode::UsageError, "{} is malformed ({}). Run clreduce fix again", fileName, error.what());
  }
}

std::string SourceOverride::formatJson(const std::vector<SourceOverride>& overrides) {
  auto entries = nlohmann::json::array();
  for (const SourceOverride& sourceOverride : overrides) {
    auto headers = nlohmann::json::array();
    for (const HeaderLookup& lookup : sourceOverride.headerLookups)
      headers.push_back({{"name", lookup.name},
                         {"isAngled", lookup.isAngled},
                         {"includer", lookup.includerIndex},
                         {"digest", lookup.digest}});
    entries.push_back({{"device", sourceOverride.device},
                       {"driverVersion", sourceOverride.driverVersion},
                       {"sourceDigest", sourceOverride.sourceDigest},
                       {"optionsDigest", sourceOverride.optionsDigest},
                       {"headers", headers},
                       {"file", sourceOverride.file},
                       {"isFlat", sourceOverride.isPreprocessed},
                       {"droppedOptions", sourceOverride.droppedOptions},
                       {"addedOptions", sourceOverride.addedOptions}});
  }
  return nlohmann::json{{"format", formatVersion}, {"workarounds", entries}}.dump(
             2, ' ', false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

} // namespace clreduce
