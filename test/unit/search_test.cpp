// Unit tests of the search with the real frontend, on a fake oracle and a simulated clock.
#include "reducer/search/search.h"
#include "test/support/fake_oracle.h"
#include "test/support/support.h"

#include <boost/regex.hpp>

#include <numeric>
#include <random>

namespace clreduce::test {
namespace {

using SourcePredicate = std::function<bool(const std::string&)>;

SourcePredicate createPatternPredicate(const std::string& pattern) {
  return
      [expression = boost::regex(pattern)](const std::string& text) { return boost::regex_search(text, expression); };
}

/// A search on a compiler that crashes if a predicate is true of the source's space-separated tokens.
struct SearchFixture : InterestingnessTest {
  explicit SearchFixture(SourcePredicate crashes, unsigned workerCount = 2)
      : concurrency(SearchConcurrency::selectConcurrency(workerCount, false)), crashesCompiler(std::move(crashes)),
        simulation(std::bind_front(&SearchFixture::simulateCompile, this), {.workerCount = workerCount}) {}
  explicit SearchFixture(const std::string& pattern, unsigned workerCount = 2)
      : SearchFixture(createPatternPredicate(pattern), workerCount) {}

  PendingTest startTest(const TestCase& candidate) override {
    candidates.push_back(candidate);
    return [job = simulation.executor.submit({DeviceTarget{"fake"}}, {.source = candidate.getMainSource()})] {
      return job.waitForResult().isFailure() ? TestOutcome::Interesting : TestOutcome::Uninteresting;
    };
  }
  bool supportsGroupTests() const override { return usesGroupTests; }

  /// Reduces `source` with `buildOptions`, and returns the result with normalized token spacing.
  std::string reduceSource(const std::string& source, const std::vector<std::string>& buildOptions = {}) {
    const TestCase input(source, buildOptions);
    SearchOptions options{.passes = std::vector<uint16_t>(findPassIndex("names")), // Enables all passes before `names`.
                          .inputValidation = simulation.frontend.validate(input),
                          .concurrency = concurrency};
    std::ranges::iota(options.passes, 0);
    return normalizeTokenSpacing(
        searchMinimalTestCase(simulation.frontend, *this, options, input).value().getMainSource());
  }

  SearchConcurrency concurrency;
  bool usesGroupTests = false;
  std::function<double()> drawCompileSeconds = [] { return 1; };
  std::vector<TestCase> candidates;
  SourcePredicate crashesCompiler;
  SimulatedScheduler simulation;

private:
  SimulatedJob simulateCompile(const Job& job) const {
    return {crashesCompiler(normalizeTokenSpacing(job.source)) ? OutcomeKind::Segv : OutcomeKind::Pass,
            drawCompileSeconds()};
  }
};

std::string concatenatePieces(size_t count, const std::function<std::string(size_t)>& getPiece) {
  std::string text;
  for (size_t index = 0; index < count; ++index) text += getPiece(index);
  return text;
}

} // namespace

TEST_CASE("the search keeps only what the failure requires, with any number of workers") {
  SearchFixture fixture("popcount", GENERATE(1, 2, 7, 16));
  CHECK_THAT(fixture.reduceSource(makeProgramWithStatement("sum += popcount(at);")),
             EndsWith("( ) { popcount ( 0 ) ; }"));
}

TEST_CASE("the candidates are valid and distinct, and depend neither on timing nor on the number of workers") {
  const unsigned workerCount = GENERATE(2, 16);
  const std::string source = makeProgramWithStatement("if (clz(at)) barrier(CLK_LOCAL_MEM_FENCE);");
  const auto collectCandidates = [&](unsigned actualWorkerCount, unsigned seed) {
    SearchFixture fixture("clz.*barrier", actualWorkerCount);
    fixture.concurrency = SearchConcurrency::selectConcurrency(workerCount, false);
    fixture.drawCompileSeconds = [generator = std::mt19937(seed)]() mutable { return 1 + generator() % 30; };
    fixture.reduceSource(source);
    std::vector<std::string> texts;
    std::set<uint64_t> fingerprints;
    for (const TestCase& candidate : fixture.candidates) {
      const ValidationResult validation = fixture.simulation.frontend.validate(candidate);
      INFO(candidate.getMainSource());
      CHECK((validation.isErrorFree() && validation.hasKernel && validation.warnings.empty()));
      CHECK(fingerprints.insert(candidate.computeFingerprint()).second);
      texts.push_back(candidate.getText());
    }
    return texts;
  };
  CHECK(collectCandidates(workerCount, 1) == collectCandidates(1, 2));
}

TEST_CASE("16 workers need a fraction of the simulated time of 2, for a result that is no larger") {
  const auto measureSearch = [](unsigned workerCount) {
    SearchFixture fixture(R"(if \( clz[^;]*popcount \( \w+ \* )", workerCount);
    const std::string result =
        fixture.reduceSource(makeProgramWithStatement("if (clz(at)) sum += popcount(at * tap);"));
    CHECK(fixture.simulation.oracle.peakRunningCount == workerCount);
    return std::pair(getMonotonicSeconds(), tokenizeText(result).size());
  };
  const auto [narrowSeconds, narrowTokenCount] = measureSearch(2);
  const auto [wideSeconds, wideTokenCount] = measureSearch(16);
  CHECK(wideSeconds * 3 <= narrowSeconds);
  CHECK(wideTokenCount <= narrowTokenCount);
}

TEST_CASE("concurrent successes that each remove one instance of the trigger do not remove both") {
  SearchFixture fixture("clz", 16);
  const std::string body = concatenatePieces(40, [](size_t index) {
    return index % 10 == 3 ? fmt::format("p[{}] = clz(n);", index) : fmt::format("p[{}] += n;", index);
  });
  CHECK(fixture.reduceSource("kernel void k(global int *p, int n) {" + body + "}") ==
        "kernel void k ( ) { clz ( 0 ) ; }");
}

TEST_CASE("group testing saves compiles, and stops if other code masks the failure") {
  const std::string source = makeProgramWithStatement("if (clz(at)) sum += popcount(at * tap);");
  const std::string pattern = R"(if \( clz[^;]*popcount \( \w+ \* )";
  const auto measureSearch = [&](const std::string& crashPattern, bool usesGroupTests) {
    SearchFixture fixture(crashPattern);
    fixture.usesGroupTests = usesGroupTests;
    const size_t tokenCount = tokenizeText(fixture.reduceSource(source)).size();
    return std::pair(tokenCount, fixture.candidates.size());
  };
  const auto [plainTokenCount, plainCompileCount] = measureSearch(pattern, false);
  const auto [groupedTokenCount, groupedCompileCount] = measureSearch(pattern, true);
  CHECK(groupedTokenCount == plainTokenCount);
  CHECK(groupedCompileCount < plainCompileCount);
  CHECK(measureSearch("\\A(?!.*undef).*" + pattern, true).first == plainTokenCount);
}

TEST_CASE("reducing a result again removes nothing") {
  const std::string pattern = GENERATE("weights \\[.*min", "for .*if ", "chosen \\. gain \\* smooth");
  const std::string result = SearchFixture(pattern, GENERATE(2, 16)).reduceSource(makeProgramWithStatement(""));
  CHECK(SearchFixture(pattern).reduceSource(result) == result);
}

TEST_CASE("one statement in a thousand is found in few compiles") {
  SearchFixture fixture("clz");
  const std::string body = concatenatePieces(1000, [](size_t index) {
    return index == 617 ? "p[0] = clz(n);" : fmt::format("p[{}] += n{};", index, std::string(index % 2 * 2, '+'));
  });
  CHECK(fixture.reduceSource("kernel void k(global int *p, int n) {" + body + "}") ==
        "kernel void k ( ) { clz ( 0 ) ; }");
  CHECK(fixture.candidates.size() < 50);
}

TEST_CASE("a threshold on equal constants takes a logarithmic number of compiles") {
  const auto exceedsThreshold = [](const std::string& text) {
    boost::smatch match;
    return boost::regex_search(text, match, boost::regex(R"(size \( (\d+) ,.*\[ \1 \])")) &&
           std::stoul(match[1]) >= 700'001;
  };
  SearchFixture fixture(exceedsThreshold);
  const std::string result = fixture.reduceSource(
      "__attribute__((reqd_work_group_size(N, 1, 1))) kernel void k() { local int a[N]; }", {"-DN=1000000"});
  CHECK_THAT(result, Contains("( 700001 , 1 , 1 )") && Contains("[ 700001 ]"));
  CHECK(fixture.candidates.size() < 120);
}

TEST_CASE("a small interesting value is found below a range of uninteresting ones") {
  CHECK_THAT(SearchFixture(R"(\[ (8|12[4-8]) \])").reduceSource("kernel void k() { int a[128]; }"), Contains("[ 8 ]"));
}

TEST_CASE("a long repetition shrinks to its threshold in few compiles") {
  SearchFixture fixture("(barrier \\( \\w+ \\) ; ){37}");
  const std::string result =
      fixture.reduceSource("kernel void k() {" + concatenatePieces(500, [](size_t) { return "barrier(0);"; }) + "}");
  CHECK(std::ranges::count(result, ';') == 37);
  const auto isAboveThreshold = [](const TestCase& candidate) {
    return std::ranges::count(candidate.getMainSource(), ';') > 37;
  };
  CHECK(std::ranges::count_if(fixture.candidates, isAboveThreshold) < 25);
}

TEST_CASE("a size-increasing edit escapes a local minimum") {
  // Each call requires the other, until both are inlined.
  SearchFixture fixture(R"(\{ clz \( 1 \) , ctz_like , 2 , 3 , 4 ; \}.*f \( \) ; f \( \) ;|kernel.*clz.*clz)",
                        GENERATE(2, 16));
  const std::string result = fixture.reduceSource(
      "constant int ctz_like = 0; void f() { clz(1), ctz_like, 2, 3, 4; } kernel void k() { f(); f(); }");
  CHECK_THAT(result, Matches(R"(kernel void k \( \) \{ clz \( 0 \) [,;] clz \( 0 \) ; \})"));
}

TEST_CASE("an invalid input keeps its error and gains none") {
  SearchFixture fixture(R"(int \* (\w+) = )");
  CHECK(tokenizeText(fixture.reduceSource(makeProgramWithStatement("int *wrong = missing + at;"))).size() <= 13);
  for (const TestCase& candidate : fixture.candidates)
    CHECK(fixture.simulation.frontend.validate(candidate).errorCounts.size() <= 1);
}

TEST_CASE("the token and line passes reduce an input that crashes or hangs Clang") {
  const std::string pragma = GENERATE("parser_crash", "overflow_stack");
  SearchFixture fixture(pragma + ".*clz");
  const std::string result = fixture.reduceSource(
      "#pragma clang __debug " + pragma + "\nvoid f(int a) { a++; }\nkernel void k(int n) { f(n); clz(n + 1); }");
  CHECK(fixture.simulation.frontend.getCrashCount() > 0);
  CHECK(tokenizeText(result).size() <= 14);
  CHECK_THAT(result, Contains("kernel"));
}

TEST_CASE("OpenCL C 2.0 and C++ for OpenCL are reduced on their ASTs") {
  const std::string blocksSource =
      "int twice(int *p) { return 2 * *p; }\n"
      "kernel void k(pipe int in, global int *out) { int v; int (^b)(int) = ^(int x) { return x + 1; };\n"
      "  if (read_pipe(in, &v) == 0) *out = b(twice(&v)); }";
  CHECK(SearchFixture("read_pipe").reduceSource(blocksSource, {"-cl-std=CL2.0"}).size() < 70);
  const std::string templatesSource =
      "namespace n { template <class T> struct Box { T v; T get() const { return v; } }; }\n"
      "kernel void k(global int *p) { n::Box<int> b{1}; auto f = [&] { return b.get(); }; *p = popcount(f()); }";
  CHECK_THAT(SearchFixture("popcount").reduceSource(templatesSource, {"-cl-std=CLC++"}),
             Equals("kernel void a ( ) { popcount ( 0 ) ; }"));
}

} // namespace clreduce::test
