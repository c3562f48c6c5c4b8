// Finds, for each integer constant that survived the reduction, the threshold at which the original source starts to
// fail. Uses an exponential search downward from the original value, followed by bisection.
#include "common/bisection.h"
#include "passes/frontend/integer_literal.h"
#include "reducer/report/findings/analyses.h"

namespace clreduce {

namespace {

/// An integer constant of the input, with the indices of the tokens that define its value.
struct TunableConstant {
  std::string name;
  uint64_t value = 0;
  std::vector<uint32_t> tokens{};
};

std::optional<uint64_t> parseIntegerToken(const TestCase& input, uint32_t token) {
  const std::string_view tokenText = input.getSpelling(token);
  return parseIntegerLiteral(tokenText.starts_with("-D") ? tokenText.substr(tokenText.find('=') + 1) : tokenText);
}

TestCase replaceConstantValue(const TestCase& input, const TunableConstant& constant, uint64_t value) {
  Patch patch;
  for (const uint32_t token : constant.tokens) {
    const std::string_view tokenText = input.getSpelling(token);
    const std::string text = tokenText.starts_with("-D")
                                 ? TestCase::encodeOption(fmt::format("-D{}={}", constant.name, value))
                                 : fmt::format("{}{}", value, getIntegerSuffix(tokenText));
    patch.add(Replacement{input.getTokens()[token].begin, input.getTokens()[token].end, text});
  }
  return input.applyPatch(patch);
}

/// Returns the constant that the macro `name` defines in `input`. Returns `std::nullopt` unless a `-D` option sets the
/// macro to an integer, or every definition is the same integer literal.
std::optional<TunableConstant> findMacroConstant(const TestCase& input, const std::string& name) {
  TunableConstant constant{name};
  for (uint32_t token = 0; token < input.getTokenCount(); ++token) {
    if (input.getSpelling(token).starts_with("-D" + name + "=") && parseIntegerToken(input, token))
      return TunableConstant{name, *parseIntegerToken(input, token), {token}};
    if (input.getSpelling(token) != name || input.getSpelling(token - 1) != "define") continue;
    const uint32_t valueToken = input.getSpelling(token + 1) == "(" ? token + 2 : token + 1;
    const uint32_t followingToken = valueToken + (valueToken - token);
    const auto value = parseIntegerToken(input, valueToken);
    if (!value || (followingToken < input.getTokenCount() && !input.getTokens()[followingToken].startsLine) ||
        (!constant.tokens.empty() && value != constant.value))
      return std::nullopt;
    constant.value = *value;
    constant.tokens.push_back(valueToken);
  }
  return constant.tokens.empty() ? std::nullopt : std::optional(constant);
}

/// Returns the macros and literals of `input` from which the surviving integers originate.
std::vector<TunableConstant> findTunableConstants(const TestCase& input, const TokenProvenance& provenance,
                                                  const std::map<uint32_t, Origin>& origins) {
  std::vector<TunableConstant> constants;
  const auto addConstant = [&](std::optional<TunableConstant> constant) {
    if (constant && constant->value > 1 && std::ranges::count(constants, constant->name, &TunableConstant::name) == 0)
      constants.push_back(std::move(*constant));
  };
  for (const auto& [token, origin] : origins) {
    if (parseIntegerToken(provenance.reduced, token).value_or(0) < 2) continue;
    if (!origin.macros.empty()) {
      addConstant(findMacroConstant(input, origin.macros.front().first));
    } else if (origin.offset && origin.useLine.file.empty()) {
      // Embedding the headers changes byte offsets, but not token indices relative to the start of the source.
      const uint32_t sourceTokenIndex = provenance.input.findTokensInRange(*origin.offset, *origin.offset + 1).first -
                                        provenance.input.getParts().front().tokens.first;
      const uint32_t inputToken = input.getParts().front().tokens.first + sourceTokenIndex;
      if (const auto value = parseIntegerToken(input, inputToken))
        addConstant(
            TunableConstant{fmt::format("the {} in line {} as", *value, origin.useLine.line), *value, {inputToken}});
    }
  }
  return constants;
}

/// Decreases `constant` by exponentially growing steps until `input` passes, then bisects each interval whose endpoints
/// differ in status. Returns the status of each tested value.
std::map<uint64_t, VariantTester::Status> bisectConstant(const TestCase& input, const TunableConstant& constant,
                                                         VariantTester& tester) {
  using enum VariantTester::Status;
  std::map<uint64_t, VariantTester::Status> statusByValue{{constant.value, SameFailure}};
  const auto testValue = [&](uint64_t value) {
    return statusByValue[value] = tester.testVariant(replaceConstantValue(input, constant, value));
  };
  uint64_t lowestValue = constant.value;
  for (uint64_t step = 1; statusByValue[lowestValue] != Passes && lowestValue > 1 && tester.hasTimeLeft();
       step *= step < 8 ? 2 : 8) {
    lowestValue = step < constant.value ? constant.value - step : 1;
    testValue(lowestValue);
  }
  const auto isUnresolvedInterval = [](const auto& low, const auto& high) {
    return low.second != high.second && high.first - low.first > 1 && low.second != Unknown && high.second != Unknown;
  };
  while (statusByValue[lowestValue] == Passes && tester.hasTimeLeft()) {
    const auto interval = std::ranges::adjacent_find(statusByValue, isUnresolvedInterval);
    if (interval == statusByValue.end()) break;
    // The result is not needed, because `testValue` records each status.
    findLastAccepted(interval->first, std::next(interval)->first,
                     [&](uint64_t value) { return testValue(value) == interval->second; });
  }
  return statusByValue;
}

} // namespace

std::vector<std::string> findConstantThresholds(FrontendClient& frontend, const TokenProvenance& provenance,
                                                const std::map<uint32_t, Origin>& origins, VariantTester& tester,
                                                const std::string& successPhrase) {
  using enum VariantTester::Status;
  const TestCase input = frontend.embedHeaders(provenance.input); // The headers may define the macros.
  std::vector<std::string> thresholds;
  for (const TunableConstant& constant : findTunableConstants(input, provenance, origins)) {
    const auto statusByValue = bisectConstant(input, constant, tester);
    const auto highestPassing = std::find_if(statusByValue.rbegin(), statusByValue.rend(),
                                             [](const auto& entry) { return entry.second == Passes; });
    if (highestPassing == statusByValue.rend()) continue;
    const auto lowestFailing = std::find_if(highestPassing.base(), statusByValue.end(),
                                            [](const auto& entry) { return entry.second == SameFailure; });
    std::string text = fmt::format("fails with {} {}, {} with {}", constant.name, lowestFailing->first, successPhrase,
                                   highestPassing->first);
    const auto differentFailure = std::find_if(highestPassing.base(), lowestFailing,
                                               [](const auto& entry) { return entry.second == DifferentFailure; });
    thresholds.push_back(differentFailure == lowestFailing
                             ? text
                             : fmt::format("{}, fails in another way with {}", text, differentFailure->first));
  }
  return thresholds;
}

} // namespace clreduce
