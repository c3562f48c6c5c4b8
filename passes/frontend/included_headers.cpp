#include "passes/frontend/included_headers.h"

#include "common/digest.h"
#include "oracle/include_options.h"
#include "oracle/includes.h"

namespace clreduce {
namespace {

/// The headers that a test case includes by a literal file name.
struct LiteralIncludes {
  explicit LiteralIncludes(const TestCase& testCase) {
    std::vector<std::string> sources;
    for (const TestCase::Part& part : testCase.getParts()) sources.emplace_back(testCase.getContent(part));
    headers = findIncludedFiles(sources, testCase.getOptions(), "/dev/null");
    allText = joinStrings(sources, "\n");
    for (const std::string& option : testCase.getOptions())
      if (!isIncludeOption(option)) allText += "\n" + option;
    for (const auto& [path, text] : headers) allText += text;
  }

  /// Returns the path of the copy of the file `path`. The copies keep their relative locations. The name of a directory
  /// is private, so it is replaced by a digest unless an #include may refer to it.
  fs::path getRelocatedPath(const fs::path& path) const {
    fs::path relocated = ".headers";
    for (const fs::path& directory : path.relative_path().parent_path()) {
      const bool mayBeReferenced = directory.native().starts_with('.') || allText.contains(directory.native());
      relocated /= mayBeReferenced ? directory : fs::path(computeDigest(directory.native()).substr(10));
    }
    return relocated / path.filename();
  }

  std::map<fs::path, std::string> headers; ///< Maps the path of each header to its contents.
  std::string allText; ///< The concatenation of the sources, the options other than `-I`, and the headers.
};

} // namespace

bool hasComputedIncludes(const TestCase& testCase) {
  return std::ranges::any_of(testCase.getOptions(), isIncludeOption) &&
         containsComputedInclude(LiteralIncludes(testCase).allText);
}

void addIncludedHeaders(FrontendClient& client, const TestCase& testCase, Job& job) {
  if (std::ranges::none_of(job.options, isIncludeOption)) return;
  LiteralIncludes includes(testCase);
  // If the preprocessor fails, the job has only the headers that are included by a literal name.
  if (containsComputedInclude(includes.allText))
    if (const auto paths = client.sendRequest(testCase, IncludedPathsRequest{}))
      for (const std::string& path : *paths) includes.headers.try_emplace(path, readFileOrEmpty(path));
  for (const SourceFile& embedded : testCase.getHeaders())
    for (auto& [path, text] : includes.headers)
      if (path.lexically_normal() == embedded.name) text = embedded.text;
  for (auto& [path, text] : includes.headers)
    if (!path.empty()) job.headers.push_back({includes.getRelocatedPath(path), std::move(text)});
  job.options = mapIncludeDirectories(
      std::move(job.options), [&](const fs::path& directory) { return includes.getRelocatedPath(directory / ""); });
}

} // namespace clreduce
