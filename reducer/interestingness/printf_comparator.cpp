#include "reducer/interestingness/printf_comparator.h"

#include "passes/frontend/instrumentation/instrumented_sources.h"

#include <boost/regex.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <expected>
#include <ranges>
#include <span>
#include <unordered_map>

namespace clreduce {
namespace {

/// The relative tolerance. A call site is excluded if its numbers deviate by more under a different rounding. A smaller
/// value would exclude more call sites, and a larger one would hide wrong results.
constexpr double defaultPrintfTolerance = 1e-3;
constexpr char numberPlaceholder = '\x01';

/// A line or the output of one call, with the floating-point numbers separated from the remaining text.
struct PrintedText {
  /// The text, with each element of `numbers` replaced by `numberPlaceholder`.
  std::string skeleton;
  /// The value of each floating-point number, and the unit of its last printed digit.
  std::vector<std::pair<double, double>> numbers;
  std::string text;

  auto operator<=>(const PrintedText&) const = default;
};

PrintedText parsePrintedText(const std::string& text) {
  static const boost::regex floatPattern(R"(-?\d{1,99}\.(\d{1,99})(?:[eE]([-+]\d{1,3}))?|-(nan)|\x01)");
  PrintedText parsed{"", {}, text};
  parsed.skeleton = boost::regex_replace(text, floatPattern, [&](const boost::smatch& match) {
    if (match[3].matched) return match.str(3);
    if (!match[1].matched) return std::string("\\x01"); // Escape a literal `numberPlaceholder`.
    const int exponent = (match[2].matched ? std::stoi(match[2]) : 0) - static_cast<int>(match.length(1));
    parsed.numbers.emplace_back(std::strtod(match.str().c_str(), nullptr), 1.01 * std::pow(10, exponent));
    return std::string{numberPlaceholder};
  });
  return parsed;
}

std::vector<PrintedText> parsePrintedTexts(const std::vector<std::string>& texts, bool shouldSort) {
  std::vector<PrintedText> parsed;
  for (const std::string& text : texts) parsed.push_back(parsePrintedText(text));
  if (shouldSort) std::sort(parsed.begin(), parsed.end());
  return parsed;
}

struct EqualWithinTolerance {
  double tolerance = defaultPrintfTolerance;

  bool operator()(const PrintedText& expected, const PrintedText& actual) const {
    const auto areNumbersClose = [&](const auto& left, const auto& right) {
      return left.first == right.first ||
             std::abs(left.first - right.first) <= left.second + tolerance * std::max(std::abs(left.first), 1.0);
    };
    return expected.skeleton == actual.skeleton &&
           std::ranges::equal(expected.numbers, actual.numbers, areNumbersClose);
  }
};

std::vector<std::string> findLineDifferences(const std::string& expectedText, const std::string& actualText,
                                             bool ignoresOrder, EqualWithinTolerance areEqual) {
  const auto expected = parsePrintedTexts(splitString(expectedText, "\n"), ignoresOrder);
  const auto actual = parsePrintedTexts(splitString(actualText, "\n"), ignoresOrder);
  const auto [expectedLine, actualLine] = std::ranges::mismatch(expected, actual, areEqual);
  if (expectedLine == expected.end() && actualLine == actual.end()) return {};
  std::vector<std::string> lines{fmt::format("printf wrote {} lines, expected {}", actual.size(), expected.size())};
  if (expectedLine != expected.end()) lines.push_back(fmt::format("expected line: {:.200}", expectedLine->text));
  if (actualLine != actual.end() && actual.size() >= expected.size())
    lines.push_back(fmt::format("printed line: {:.200}", actualLine->text));
  return lines;
}

/// Returns a message for the first line of `expectedText` that `actualText` lacks. Ignores the order of the lines and
/// any additional lines in `actualText`.
std::vector<std::string> findMissingLine(const std::string& expectedText, const std::string& actualText,
                                         EqualWithinTolerance areEqual) {
  const auto actual = parsePrintedTexts(splitString(actualText, "\n"), true);
  auto actualLine = actual.begin();
  for (const PrintedText& expected : parsePrintedTexts(splitString(expectedText, "\n"), true)) {
    actualLine =
        std::find_if(actualLine, actual.end(), [&](const PrintedText& line) { return areEqual(expected, line); });
    if (actualLine == actual.end()) return {fmt::format("printf omits the line: {:.200}", expected.text)};
    ++actualLine;
  }
  return {};
}

std::map<std::string, std::vector<std::string>> parseDelimitedOutput(std::string_view output) {
  std::map<std::string, std::vector<std::string>> callsBySite;
  for (const std::string& call : splitString(output, std::string{PrintfHeader::start})) {
    const size_t end = call.find(PrintfHeader::end);
    const size_t textStart = end != std::string::npos ? end + 1 : 0;
    if (textStart < call.size()) callsBySite[call.substr(0, textStart > 0 ? end : 0)].push_back(call.substr(textStart));
  }
  return callsBySite;
}

enum class SplitFailure : uint8_t { Impossible, StepLimit };

/// Splits `text` into a permutation of the non-empty `pieces` by backtracking, and returns the lengths in order.
std::expected<std::vector<size_t>, SplitFailure> splitIntoPermutation(std::string_view text,
                                                                      const std::vector<std::string>& pieces) {
  constexpr size_t maxSteps = 5'000'000; // The step count is bounded because the problem is NP-complete.
  const auto sortCharacters = [](std::string characters) { return std::ranges::sort(characters), characters; };
  if (sortCharacters(std::string(text)) != sortCharacters(joinStrings(pieces, "")))
    return std::unexpected(SplitFailure::Impossible);
  std::unordered_map<std::string_view, size_t> unusedCounts;
  std::set<size_t> distinctLengths;
  for (const std::string& piece : pieces) ++unusedCounts[piece], distinctLengths.insert(piece.size());

  std::vector<size_t> lengths;
  size_t offset = 0;
  size_t triedLength = 0; // The length of the longest piece that was tried at `offset`.
  for (size_t step = 0; offset < text.size(); ++step) {
    if (step == maxSteps) return std::unexpected(SplitFailure::StepLimit);
    const auto length = distinctLengths.upper_bound(triedLength);
    if (length == distinctLengths.end() || *length > text.size() - offset) {
      if (lengths.empty()) return std::unexpected(SplitFailure::Impossible);
      triedLength = lengths.back();
      lengths.pop_back();
      offset -= triedLength;
      ++unusedCounts[text.substr(offset, triedLength)];
    } else if (const auto unused = unusedCounts.find(text.substr(offset, *length));
               unused != unusedCounts.end() && unused->second > 0) {
      --unused->second;
      lengths.push_back(*length);
      offset += *length;
      triedLength = 0;
    } else {
      triedLength = *length;
    }
  }
  return lengths;
}

/// Returns whether `actualText` consists of `calls` in some order, or std::nullopt if the step limit was reached.
std::optional<bool> isInterleaving(const std::string& actualText, const std::vector<std::string>& calls,
                                   EqualWithinTolerance areEqual) {
  // Adjacent numbers such as `1.5` and `2.5` are ambiguous when concatenated, so try an exact match first.
  const auto exactLengths = splitIntoPermutation(actualText, calls);
  if (exactLengths) return true;
  if (exactLengths.error() == SplitFailure::StepLimit) return std::nullopt;

  const auto expected = parsePrintedTexts(calls, true);
  const PrintedText parsedActual = parsePrintedText(actualText);
  const auto lengths =
      splitIntoPermutation(parsedActual.skeleton, expected | std::views::transform(&PrintedText::skeleton) |
                                                      std::ranges::to<std::vector<std::string>>());
  if (!lengths) return lengths.error() == SplitFailure::Impossible ? std::optional(false) : std::nullopt;
  std::vector<PrintedText> actual;
  auto numberIterator = parsedActual.numbers.begin();
  for (size_t offset = 0; const size_t length : *lengths) {
    PrintedText& call = actual.emplace_back(PrintedText{parsedActual.skeleton.substr(offset, length), {}, ""});
    const auto numberCount = std::ranges::count(call.skeleton, numberPlaceholder);
    call.numbers.assign(numberIterator, numberIterator + numberCount);
    numberIterator += numberCount;
    offset += length;
  }
  std::sort(actual.begin(), actual.end());
  return std::ranges::equal(expected, actual, areEqual);
}

} // namespace

bool PrintfComparator::setCalls(std::string_view delimitedOutput) {
  callsBySite_ = parseDelimitedOutput(delimitedOutput);
  for (const std::string& site : callsBySite_ | std::views::keys)
    if (site.ends_with(PrintfHeader::addressSuffix)) excludedSites_.insert(site);
  return !excludedSites_.empty();
}

bool PrintfComparator::excludeVaryingSites(std::string_view delimitedOutput) {
  auto variationCalls = parseDelimitedOutput(delimitedOutput);
  for (const std::string& site : callsBySite_ | std::views::keys) variationCalls.try_emplace(site);
  bool hasVaryingSite = false;
  for (const auto& [site, calls] : variationCalls) {
    const std::vector<std::string>& baseline = callsBySite_[site];
    // `setCalls` has already excluded this call site.
    if (site.ends_with(PrintfHeader::addressSuffix) && !baseline.empty()) continue;
    if (std::ranges::equal(parsePrintedTexts(baseline, true), parsePrintedTexts(calls, true), EqualWithinTolerance{}))
      continue;
    excludedSites_.insert(site);
    hasVaryingSite = true;
  }
  return hasVaryingSite;
}

PrintfComparison PrintfComparator::compare(const std::string& actual) const {
  using enum PrintfComparison::Coverage;
  if (actual == expected_) return {};
  const EqualWithinTolerance areEqual{tolerance_.value_or(defaultPrintfTolerance)};
  const std::vector<std::string> differences = findLineDifferences(expected_, actual, isParallel_, areEqual);
  if (differences.empty()) return {};

  std::vector<std::string> calls;
  bool printsWholeLines = true;
  for (const auto& [site, texts] : callsBySite_) {
    if (!excludedSites_.contains(site)) calls.insert(calls.end(), texts.begin(), texts.end());
    for (const std::string& text : texts) printsWholeLines = printsWholeLines && text.ends_with('\n');
  }
  if (!excludedSites_.empty()) {
    if (!printsWholeLines || calls.empty()) return {.coverage = None};
    return {findMissingLine(joinStrings(calls, ""), actual, areEqual), Partial};
  }
  if (printsWholeLines || !isParallel_) return {differences};
  const std::optional<bool> matches = isInterleaving(actual, calls, areEqual);
  if (!matches) return {.coverage = None};
  return {*matches ? std::vector<std::string>{} : differences};
}

} // namespace clreduce
