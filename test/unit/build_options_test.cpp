// Unit tests of build options: tokenizing, quoting, `-I` options and computed includes.
#include "common/build_options.h"
#include "common/error.h"
#include "common/shell_words.h"
#include "oracle/include_options.h"
#include "oracle/includes.h"
#include "test/support/support.h"

namespace clreduce::test {

using BuildOptionList = std::vector<std::string>;

TEST_CASE("build options keep their quotes, and -D, -U and -I are joined with their operands") {
  CHECK(splitOptions(" -D A='1 2' -U\tB -I \"my dir\"\n-DC=(1<<2);# -x cl -I") ==
        BuildOptionList{"-DA='1 2'", "-UB", "-I\"my dir\"", "-DC=(1<<2);#", "-x", "cl", "-I"});
  CHECK(splitOptions(" \n").empty());
}

TEST_CASE("an unterminated quote in build options is an error, unless they are split leniently") {
  CHECK_THROWS_AS(splitOptions("-D A=it's -w"), Error);
  CHECK(splitOptionsLeniently("-D A=it's -w") == BuildOptionList{"-DA=it's", "-w"});
}

TEST_CASE("any string round-trips as one quoted build option") {
  const std::string text = GENERATE(as<std::string>{}, std::string("-DA=\0b", 6), "-\" x", "-Iline\nbreak", "- a");
  CHECK(splitOptions(quoteOption(text)) == BuildOptionList{quoteOption(text)});
  CHECK(unquoteWord(quoteOption(text)) == text);
}

TEST_CASE("any directory round-trips as one -I option") {
  const fs::path directory = GENERATE(as<std::string>{}, ".", "/my headers", "it's", "a\\b\"");
  const std::string option = makeIncludeOption(directory);
  CHECK(splitOptions(option) == BuildOptionList{option});
  CHECK(isIncludeOption(option));
  CHECK(getIncludeDirectory(option) == directory);
}

TEST_CASE("the -I options are listed, removed and rewritten in order, and other options are unchanged") {
  const BuildOptionList options = splitOptions("-I 'a b' -DI=-I -I/c -w");
  CHECK(getIncludeSearchPath(options, "/app") == std::vector<fs::path>{"/app", "/app/a b", "/c"});
  CHECK(removeIncludeOptions(options) == BuildOptionList{"-DI=-I", "-w"});
  const auto moveIntoCopy = [](const fs::path& directory) { return "copy" / directory.relative_path(); };
  CHECK(mapIncludeDirectories(options, moveIntoCopy) == BuildOptionList{"-I\"copy/a b\"", "-DI=-I", "-Icopy/c", "-w"});
}

TEST_CASE("an include is computed if its operand may be a macro") {
  CHECK(containsComputedInclude("# include HEADER(a)"));
  CHECK(containsComputedInclude("#include \\\n  HEADER"));
  CHECK(!containsComputedInclude("#include \"a.h\"\n#include <b.h>\n"));
}

} // namespace clreduce::test
