// Unit tests of shell tokenizing and quoting, and of the analysis of commands that is based on them.
#include "common/shell_words.h"
#include "oracle/command_line.h"
#include "test/support/support.h"

namespace clreduce::test {

using ShellWordList = std::vector<std::string>;

TEST_CASE("shell text is tokenized into words, separators, redirections and comments") {
  using enum ShellToken::Kind;
  const std::string text = "a'b c'\\ d \\\n x#y>>\"o;\\\"\" 2>&1|$(e) # don't\nf";
  const std::vector<std::pair<ShellToken::Kind, std::string>> expected{
      {Word, "a'b c'\\ d"}, {Word, "x#y"},        {Redirection, ">>"}, {Word, R"("o;\"")"}, {Word, "2"},
      {Redirection, ">&"},  {Word, "1"},          {Separator, "|"},    {Separator, "$("},   {Word, "e"},
      {Separator, ")"},     {Comment, "# don't"}, {Separator, "\n"},   {Word, "f"}};
  const std::vector<ShellToken> tokens = tokenizeShellText(text);
  REQUIRE(tokens.size() == expected.size());
  for (size_t index = 0; index < tokens.size(); ++index) {
    CHECK(tokens[index].kind == expected[index].first);
    CHECK(tokens[index].text == expected[index].second);
    CHECK(text.substr(tokens[index].offset).starts_with(expected[index].second));
  }
}

TEST_CASE("shell text is split into simple commands without comments and redirections") {
  CHECK(splitShellCommands("#!/bin/sh\nA=1 cc 'a;b' >log && `which ld` <in x # y\n") ==
        std::vector<ShellWordList>{{"A=1", "cc", "'a;b'"}, {"which", "ld"}, {"x"}});
  CHECK(splitShellCommands(" ;\n").empty());
}

TEST_CASE("an unterminated quote or escape is an ordinary character") {
  CHECK(splitAtUnquotedWhitespace("it's \"a b\";c\td\\") == ShellWordList{"it's", "\"a b\";c", "d\\"});
  CHECK(splitShellCommands("echo \"a; b") == std::vector<ShellWordList>{{"echo", "\"a"}, {"b"}});
}

TEST_CASE("the open quote at the end of shell text is found") {
  CHECK(findOpenQuote(R"(a "b'\")") == '"');
  CHECK(findOpenQuote(R"(a "b" 'c"\)") == '\'');
  CHECK(findOpenQuote(R"('a\' \")") == 0);
}

TEST_CASE("any string round-trips as one quoted shell word") {
  const std::string text = GENERATE(as<std::string>{}, "", "plain", "it's", "a\\b \"c\"", "$(x); #\n");
  CHECK(splitShellCommands(quoteForShell(text)) == std::vector<ShellWordList>{{quoteForShell(text)}});
  CHECK(unquoteWord(quoteForShell(text)) == text);
}

TEST_CASE("the placeholders of a command expand to one word inside any quotes, unless they are escaped") {
  CHECK(buildShellCommand(R"(cc {} "{}" '{}' \{} {options})") == R"(cc "$0" "${0}" ''"${0}"'' \{} "$@")");
}

TEST_CASE("the input files of a script exclude its outputs and the files that only a comment names") {
  const TemporaryWorkingDirectory workspace;
  for (const char* name : {"flags", "my patterns", "log", "notes"}) writeFile(name, "");
  workspace.writeScript("helper.sh", "grep -f 'my patterns' k.cl");
  ShellWordList names;
  for (const auto& [name, path] :
       findScriptInputFiles("cc @flags >log # don't read notes\n./helper.sh 'x' <log", workspace.directory))
    names.push_back(name);
  CHECK(names == ShellWordList{"flags", "helper.sh", "my patterns"});
}

TEST_CASE("the files that a command references are found in nested commands, option values and on the PATH") {
  const TemporaryWorkingDirectory workspace;
  for (const char* name : {"bin/compiler", "bin/interpreter", "my config", "unused"}) writeFile(name, "");
  const ScopedEnvironmentVariable searchPath("PATH", "bin");
  CHECK(findReferencedFiles("#!/missing/env interpreter\nsh -c 'compiler --config=\"my config\"'") ==
        std::set{fs::canonical("bin/compiler"), fs::canonical("bin/interpreter"), fs::canonical("my config")});
}

} // namespace clreduce::test
