// Maps the tokens that survived the reduction back to lines of the user's files.
#include "reducer/report/findings/analyses.h"

#include <boost/algorithm/string.hpp>

#include <ranges>

namespace clreduce {

namespace {

/// Returns the lines of `file`, from `input` if it contains that file and otherwise from the file system.
std::vector<std::string> readLines(const TestCase& input, const std::string& file) {
  std::string text = readFileOrEmpty(file);
  for (const TestCase::Part& part : input.getParts())
    if (part.name == file) text = input.getContent(part);
  std::vector<std::string> lines;
  boost::split(lines, stripByteOrderMark(text), [](char character) { return character == '\n'; });
  return lines;
}

/// Returns the number of lines that loading a capture prepended to the source `lines`: one `#define` for each `-D`
/// option specific to that source, and `#line 1`.
unsigned countPrependedLines(const Input& input, const std::vector<std::string>& lines) {
  const auto firstNonDefine =
      std::ranges::find_if_not(lines, [](const std::string& line) { return line.starts_with("#define "); });
  const bool hasPrefix = !input.capturedProgramDirectory.empty() && firstNonDefine != lines.begin() &&
                         firstNonDefine != lines.end() && *firstNonDefine == "#line 1";
  return hasPrefix ? static_cast<unsigned>(firstNonDefine - lines.begin()) + 1 : 0;
}

/// Returns `location` as `file:line`, with the user's original file name.
std::string formatSourceLocation(const Input& input, const SourceLine& location) {
  if (location.file == Origin::commandLineFileName) return "the build options";
  std::string file = location.file.empty() ? input.name : fs::path(location.file).lexically_normal().string();
  if (!input.includeRoot.empty() && file.starts_with(input.includeRoot.string()))
    file = "/" / fs::path(file).lexically_relative(input.includeRoot);
  if (const std::string workingDirectory = fs::current_path() / ""; file.starts_with(workingDirectory))
    file.erase(0, workingDirectory.size());
  return fmt::format("{}:{}", file, location.line);
}

} // namespace

std::map<uint32_t, uint32_t> mapSurvivingTokens(const TestCase& earlier, const TestCase& later) {
  std::map<uint32_t, uint32_t> laterIndexById;
  for (uint32_t index = 0; index < later.getTokenCount(); ++index)
    if (later.getTokens()[index].kind < TokenKind::Option) laterIndexById[later.getTokens()[index].id] = index;
  std::map<uint32_t, uint32_t> laterIndices;
  for (uint32_t index = 0; index < earlier.getTokenCount(); ++index)
    if (const auto match = laterIndexById.find(earlier.getTokens()[index].id); match != laterIndexById.end())
      laterIndices[index] = match->second;
  return laterIndices;
}

bool isSignificantToken(const TestCase& reducedCase, uint32_t token) {
  const std::string_view word = reducedCase.getSpelling(token);
  return !std::string_view("(){};,").contains(word) && word != "kernel" && word != "__kernel" && word != "void" &&
         reducedCase.getSpelling(token - 1) != "void";
}

std::map<uint32_t, Origin> findTokenOrigins(FrontendClient& frontend, const TokenProvenance& provenance) {
  std::map<uint32_t, Origin> origins;
  if (provenance.preprocessed) {
    const auto survivingTokens = mapSurvivingTokens(*provenance.preprocessed, provenance.reduced);
    std::vector<uint32_t> tokenIndices;
    for (const auto& [earlierIndex, laterIndex] : survivingTokens) tokenIndices.push_back(earlierIndex);
    if (auto response = frontend.sendRequest(provenance.input, TokenOriginsRequest{std::move(tokenIndices)}))
      for (auto& [earlierIndex, origin] : *response) origins[survivingTokens.at(earlierIndex)] = std::move(origin);
    return origins;
  }
  const std::string& text = provenance.input.getText();
  const auto parts = provenance.input.getParts();
  for (const auto& [earlierIndex, laterIndex] : mapSurvivingTokens(provenance.input, provenance.reduced)) {
    const uint32_t offset = provenance.input.getTokens()[earlierIndex].begin;
    const auto part =
        std::ranges::find_if(parts, [&](const TestCase::Part& candidate) { return offset < candidate.end; });
    origins[laterIndex] = {
        {part->name, 1 + static_cast<unsigned>(std::count(&text[part->begin], &text[offset], '\n'))}, {}, offset};
  }
  return origins;
}

std::vector<SourceAnalysis::SourceExcerpt> collectSurvivingFunctions(FrontendClient& frontend,
                                                                     const TokenProvenance& provenance) {
  std::set<std::pair<std::string, SourceLine>> locations;
  const auto survivingTokens = mapSurvivingTokens(provenance.input, provenance.reduced);
  if (const auto origins = frontend.sendRequest(
          provenance.input, TokenOriginsRequest{survivingTokens | std::views::keys | std::ranges::to<std::vector>()}))
    for (const auto& [token, origin] : *origins) locations.emplace(origin.function, origin.useLine);
  std::vector<SourceAnalysis::SourceExcerpt> lines;
  for (auto location = locations.begin(); location != locations.end(); ++location) {
    const auto& [function, use] = *location;
    const auto next = std::next(location);
    const bool isNextInSameFunction = next != locations.end() && next->first == function;
    if (use.line != 0)
      lines.push_back({fmt::format("{}:{}", use.file, use.line), function, ""});
    else if (!isNextInSameFunction)
      lines.push_back({"function", function, ""});
  }
  return lines;
}

std::vector<SourceAnalysis::SourceExcerpt> collectSourceLines(const Input& input, const TestCase& source,
                                                              const std::vector<Origin>& origins) {
  constexpr size_t maxLineCount = 200;
  std::set<SourceLine> uses;
  std::map<SourceLine, std::string> macros;
  for (const Origin& origin : origins) {
    uses.insert(origin.useLine);
    for (const auto& [name, definition] : origin.macros) macros[definition] = name;
  }
  std::vector<SourceAnalysis::SourceExcerpt> lines;
  const auto addLine = [&](SourceLine location, const std::string& macro) {
    if (lines.size() >= maxLineCount) return;
    const std::vector<std::string> fileLines = readLines(source, location.file);
    std::string text =
        location.line - 1 < fileLines.size() ? boost::trim_copy(fileLines[location.line - 1].substr(0, 400)) : "";
    if (const unsigned prependedCount = countPrependedLines(input, fileLines); location.line > prependedCount)
      location.line -= prependedCount;
    else if (prependedCount > 0)
      location.file = Origin::commandLineFileName;
    lines.push_back({formatSourceLocation(input, location),
                     location.file == Origin::commandLineFileName ? "-D" + macro : text, macro});
  };
  for (const SourceLine& location : uses) addLine(location, "");
  for (const auto& [location, name] : macros) addLine(location, name);
  return lines;
}

} // namespace clreduce
