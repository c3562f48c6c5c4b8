#include "reducer/fix/build_guard.h"

#include <boost/regex.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace clreduce {

BuildGuard::BuildGuard(const BuildConditions& conditions, std::string macro, Style style) : macro_(std::move(macro)) {
  using Test = MacroCondition::Test;
  const auto haveSameName = [](const MacroCondition& left, const MacroCondition& right) {
    return left.name == right.name;
  };
  for (const auto tests : conditions.macros | std::views::chunk_by(haveSameName)) {
    const std::string& name = tests.front().name;
    if (tests.front().test == Test::Feature) {
      tests_.push_back((tests.front().body ? "" : "!") + name);
      if (name != "__INCLUDE_LEVEL__") guardedNames_.push_back(name);
      continue;
    }
    auto exactTests =
        tests | std::views::filter([](const MacroCondition& test) { return test.test != Test::Constant; });
    const bool comparesValue =
        std::ranges::any_of(exactTests, [](const MacroCondition& test) { return test.test != Test::Definedness; });
    if (!exactTests.empty()) {
      tests_.push_back(fmt::format("{}defined({})", tests.front().body ? "" : "!", name));
      guardedNames_.push_back(name);
    }
    if (comparesValue)
      addValueTest(std::ranges::max(exactTests, {}, &MacroCondition::test), style);
    else if (tests.back().test == Test::Constant)
      constantAssertions_.push_back(fmt::format(
          "#ifdef {0}\n_Static_assert(__builtin_constant_p(({0})), \"the workaround needs a constant {0}\");\n#endif\n",
          name));
  }
  if (tests_.empty() && !conditions.dependsOnIncluder) macro_.clear();
}

void BuildGuard::addValueTest(const MacroCondition& condition, Style style) {
  static const boost::regex integerExpression(R"((?=.*\d)(?:(?:0[xX][[:xdigit:]]++|\d++)[uUlL]*+|[-+*/%<>|&^~() ])+)");
  static const boost::regex singleWord(R"(\w*)");
  const std::string& name = condition.name;
  const std::string& body = *condition.body;
  const bool isObjectLike = condition.parameters.empty();
  const bool isInteger = isObjectLike && boost::regex_match(body, integerExpression);
  const bool isWord = isObjectLike && boost::regex_match(body, singleWord);
  if (isInteger) tests_.push_back(fmt::format("({} + 0) == {}", name, isWord ? body : "(" + body + ")"));
  // `#if` evaluates an identifier to 0, and ignores the type of a literal.
  if (isInteger && condition.test == MacroCondition::Test::NumericValue && body != "0") return;
  if (isWord && (isInteger || style == Style::TokenPasting)) {
    pastesIdentifier_ = pastesIdentifier_ || !isInteger;
    // If the value is empty, the `_` suffix keeps the pasted prefix alone from matching the defined macro.
    const std::string pasted = fmt::format("CLREDUCE_PASTE({0}_{1}_IS_, {1})", macro_, name);
    pastedMacros_.push_back(fmt::format("#define {}_{}_IS_{} 1\n", macro_, name, body.empty() ? "_" : body));
    pastedTests_.push_back((body.empty() ? "CLREDUCE_PASTE(" + pasted + ", _)" : pasted) + " == 1");
    return;
  }
  assertedNames_.push_back(name);
  valueAssertions_.push_back(
      fmt::format("_Static_assert(__builtin_strcmp(CLREDUCE_STRING(({0}{1})), CLREDUCE_STRING(({2}))) == 0,\n"
                  "               \"the workaround was made for another value of {0}\");\n",
                  name, condition.parameters, body));
}

std::string BuildGuard::getText(bool includesAssertions) const {
  // If a compiler cannot evaluate a value in `#if`, such as a floating-point number, its error quotes the line with
  // this hint.
  constexpr std::string_view hint = " /* static assertion: run clreduce fix again if this fails */";
  std::string text = includesAssertions ? joinStrings(constantAssertions_, "") : "";
  if (macro_.empty()) return text;
  text += "/* Other build configurations compile the original code. */\n#undef " + macro_ + "\n";
  if (!pastedTests_.empty())
    text += "#define CLREDUCE_PASTE_(a, b) a##b\n#define CLREDUCE_PASTE(a, b) CLREDUCE_PASTE_(a, b)\n" +
            joinStrings(pastedMacros_, "");
  std::string closingDirectives;
  for (const std::vector<std::string>* tests : {&tests_, &pastedTests_}) {
    if (tests->empty()) continue;
    const std::string condition = joinStrings(*tests, " && ");
    text += fmt::format("#if {}{}\n", condition, condition.contains("==") ? hint : "");
    closingDirectives += "#endif\n";
  }
  if (includesAssertions && assertsValues())
    text += "#define CLREDUCE_STRING_(a) #a\n#define CLREDUCE_STRING(a) CLREDUCE_STRING_(a)\n" +
            joinStrings(valueAssertions_, "");
  return fmt::format("{}#define {}\n{}", text, macro_, closingDirectives);
}

std::string BuildGuard::describeScope() const {
  if (macro_.empty()) return "";
  std::string text = "only to builds of this source";
  if (!guardedNames_.empty()) text += " with the same definitions of " + joinStrings(guardedNames_, ", ");
  text += "; other builds compile the original code";
  return assertedNames_.empty()
             ? text
             : text + ", but another value of " + joinStrings(assertedNames_, " or ") + " fails a static assertion";
}

} // namespace clreduce
