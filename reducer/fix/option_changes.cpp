#include "reducer/fix/option_changes.h"

#include "oracle/include_options.h"

#include <algorithm>

namespace clreduce {

std::vector<std::string> OptionChanges::applyToOptions(std::vector<std::string> options) const {
  std::erase_if(options, [this](const std::string& option) { return std::ranges::contains(removed, option); });
  options.insert(options.end(), added.begin(), added.end());
  return options;
}

TestCase OptionChanges::applyToTestCase(const TestCase& testCase) const {
  return replaceBuildOptions(testCase, applyToOptions(testCase.getOptions()));
}

OptionChanges computeOptionChanges(const TestCase& before, const TestCase& after) {
  const auto subtractOptions = [](std::vector<std::string> options, const std::vector<std::string>& excludedOptions) {
    std::erase_if(options, [&](const std::string& option) {
      return isIncludeOption(option) || std::ranges::contains(excludedOptions, option);
    });
    return options;
  };
  return {subtractOptions(before.getOptions(), after.getOptions()),
          subtractOptions(after.getOptions(), before.getOptions())};
}

TestCase replaceBuildOptions(const TestCase& testCase, const std::vector<std::string>& options) {
  std::string text;
  for (const std::string& option : options) text += TestCase::encodeOption(option);
  return testCase.replaceText(text +
                              testCase.getText().substr(testCase.getTokens()[testCase.getOptions().size()].begin));
}

} // namespace clreduce
