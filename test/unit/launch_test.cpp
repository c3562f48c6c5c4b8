// Unit tests of kernel launches: the .sim format, launch options, and the comparison of outputs.
#include "common/error.h"
#include "common/sim.h"
#include "passes/frontend/frontend_client.h"
#include "reducer/input/launch.h"
#include "reducer/interestingness/comparison.h"
#include "test/support/support.h"

#include <random>

namespace clreduce::test {

namespace {

Launch makeLaunch(const std::string& source, const Settings::Run& flags = {}) {
  const Input input{TestCase(source, {})};
  return chooseLaunch(FrontendClient(getTestFrontendPool()).sendRequest(input.testCase, KernelsRequest{}).value(),
                      input, flags);
}

template <class... Numbers> std::string packBytes(Numbers... numbers) { return (encodeNumber(numbers) + ...); }

} // namespace

TEST_CASE("a .sim file is parsed with Oclgrind's syntax") {
  const SimFile file = SimFile::parse("\xEF\xBB\xBF# <comment>\r\nmy kernels/k.cl\r\nk\r\n8 2 1\r\n4 1 1\r\n<size=8 "
                                      "hex dump>\r\n0xA # first\r\nff\r\n<null>\r\n<size=6 short range=3:-2:-1>");
  CHECK(file.program == "my kernels/k.cl");
  CHECK(formatSimGeometry(file.geometry) == "8 2 1 4 1 1");
  REQUIRE(file.arguments.size() == 3);
  CHECK(parseArgument(file.arguments[0], Scalar::Int).bytes == packBytes(10, 255));
  CHECK(parseArgument(file.arguments[1]).size == 0);
  CHECK(parseArgument(file.arguments[2]).bytes == packBytes(short{3}, short{1}, short{-1}));
  CHECK(parseArgument("<size=8 float fill=1.5 ro>").bytes == packBytes(1.5F, 1.5F));
  for (const char* invalidArgument : {"<size=8 int> 1", "<size=7 int fill=0>", "<size=1 char> 300", "<int fill=0>",
                                      "<size=8 int range=1:1:9>", "<size=4 colour>", "<size=99999999999 noinit>"})
    CHECK_THROWS_AS(parseArgument(invalidArgument), Error);
}

TEST_CASE("a kernel argument round-trips through the .sim format") {
  std::mt19937 generator(1); // A fixed seed makes the test reproducible.
  for (int iteration = 0; iteration < 2000; ++iteration) {
    Argument argument{static_cast<Scalar>(generator() % scalarNames.size()), 1 + generator() % 40};
    const unsigned fillPattern = generator() % 3;
    while (argument.bytes.size() < argument.size)
      argument.bytes += static_cast<char>(std::array<size_t, 3>{generator(), 255, argument.bytes.size()}[fillPattern]);
    INFO(formatSimArgument(argument));
    REQUIRE(parseArgument(formatSimArgument(argument)).bytes == argument.bytes);
  }
}

TEST_CASE("command-line options set the launch sizes and arguments") {
  const std::string source = "kernel void one() {} kernel void two(global float *p, int4 v, local int *spare) {}";
  CHECK_THROWS_WITH(makeLaunch(source), Contains("one, two"));
  const Launch launch = makeLaunch(source, {.launchFile = {},
                                            .kernel = "two",
                                            .global = Range{6, 1, 1},
                                            .local = {},
                                            .arguments = {"p=1,2.5", "v=7", "spare=<size=12>"}});
  CHECK(formatSimFile(launch, "k.cl") ==
        "k.cl\ntwo\n6 1 1\n2 1 1\n\n# p\n<size=8 float dump> 1 2.5\n\n# v\n<size=16 int "
        "fill=7>\n\n# spare\n<size=12 int>\n");
}

TEST_CASE("integers are compared exactly, floats within the tolerance, and padding is ignored") {
  Launch launch = makeLaunch("typedef struct { char c; float f; } s; kernel void k(global s *out) {}");
  launch.arguments[0].size = 16;
  const auto compareOutput = [&](const std::string& actual, std::optional<double> tolerance = {}) {
    return ResultComparator(launch, {{packBytes(1, 100.0F, 1, NAN)}, ""}, tolerance).compare({{actual}, ""});
  };
  CHECK(compareOutput(packBytes(0x7701, 100.0F, 1, -NAN)).isMatch());
  CHECK(compareOutput(packBytes(1, 100.00001F, 1, NAN)).toleratedValueCount == 1);
  CHECK(compareOutput(packBytes(1, 100.01F, 1, NAN), 1e-3).toleratedValueCount == 1);
  CHECK(!compareOutput(packBytes(1, 100.01F, 1, NAN)).isMatch());
  CHECK(!compareOutput(packBytes(1, 100.0F, 1, 0.0F)).isMatch());
  CHECK(compareOutput(packBytes(1, 100.0F, 2, NAN)).examples ==
        std::vector<std::string>{"out[1], the char at byte 0, is 2, expected 1"});
}

TEST_CASE("printf lines of different work-items are compared in any order") {
  Launch launch = makeLaunch("kernel void k() {}");
  launch.geometry.global = {2, 1, 1};
  const auto matchesExpected = [&](const std::string& actual) {
    return ResultComparator(launch, {{}, "item 1: 0.5000\nitem 2: -nan\n"}, {}).compare({{}, actual}).isMatch();
  };
  CHECK(matchesExpected("item 2: nan\nitem 1: 0.5001\n"));
  CHECK(!matchesExpected("item 1: 0.5000\n"));
  CHECK(!matchesExpected("item 3: 0.5000\nitem 2: -nan\n"));
  CHECK(!matchesExpected("item 1: 0.6000\nitem 2: -nan\n"));
}

} // namespace clreduce::test
