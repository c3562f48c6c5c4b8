// Unit tests of the redaction of private paths in messages, LLVM IR, shell commands and build options.
#include "common/build_options.h"
#include "reducer/report/privacy.h"
#include "reducer/report/redactor.h"
#include "test/support/support.h"

namespace clreduce::test {

TEST_CASE("redaction removes private paths from a message and preserves the remaining text") {
  const auto [message, expected] = GENERATE(table<std::string, std::string>({
      {"cannot open '/srv/top secret/x' today", "cannot open '...' today"},
      {"C:\\Users\\Jo Doe\\Program Files (x86)\\k.h:3: error", "...:3: error"},
      {"in /build/llvm/Casting.cpp:12: failed", "in .../Casting.cpp:12: failed"},
      {"\"/usr/bin/ld -o /srv/acme/a.so -Lacme\"", "\"/usr/bin/ld -o .../a.so -L...\""},
      {"clang -I. -I acme --sysroot=osprey -O2", "clang -I. -I ... --sysroot=... -O2"},
      {"b[0] is -Inf, expected 1/2 in /usr/lib/libm.so", "b[0] is -Inf, expected 1/2 in /usr/lib/libm.so"},
  }));
  CHECK(Redactor(Settings{}, Input{TestCase("", {}), "k.cl"}).redactMessage(message) == expected);
}

TEST_CASE("redaction of IR preserves quoting and the lengths of string constants") {
  Redactor redactor(Settings{}, Input{TestCase("", {}), "k.cl"});
  CHECK(redactor.redactIr("; ModuleID = '/srv/a/k.cl'\n@s = constant [10 x i8] c\"/srv/a b\\0A\\00\"\n"
                          "!1 = !DIFile(filename: \"k.cl\", directory: \"/srv/a b\")\n") ==
        "; ModuleID = '...'\n@s = constant [10 x i8] c\"________\\0A\\00\"\n"
        "!1 = !DIFile(filename: \"kernel.cl\", directory: \"...\")\n");
}

TEST_CASE("a path is replaced by a shell variable in any quoting context") {
  CHECK(replacePathsByVariables(R"(cd acme && sh -c 'cc -I inc /srv/x' "-I/a b" -x cl --dir "c d" "-w /srv/y")",
                                [](const fs::path&) { return "V"; }) ==
        R"(cd "$V" && sh -c 'cc -I '"$V"' '"$V"'' "-I${V}" -x cl --dir "$V" "-w ${V}")");
}

TEST_CASE("redaction replaces the directories in build options") {
  CHECK(
      joinStrings(redactOptions(splitOptions("-I. -I acme -isystem osprey --sysroot=x -I/usr/include -DA=1/2 -O2"))) ==
      "-I. -I/path -isystem /path --sysroot=/path -I/usr/include -DA=1/2 -O2");
}

} // namespace clreduce::test
