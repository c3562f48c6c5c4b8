// Tests that a workaround patch is correct for every build configuration of the patched files.
#include "common/build_options.h"
#include "common/digest.h"
#include "oracle/client/devices.h"
#include "oracle/client/worker_pool.h"
#include "oracle/source_override.h"
#include "passes/frontend/launch_settings.h"
#include "passes/frontend/rewrite_groups.h"
#include "reducer/fix/source_patch.h"
#include "reducer/input/launch.h"
#include "reducer/interestingness/reference_jobs.h"
#include "test/support/support.h"

#include <random>

namespace clreduce::test {
namespace {

constexpr const char* patchComment = "/* patched */";

/// Returns the edits of the pass `passName` for `preprocessed`, grouped by variant.
std::map<uint64_t, std::vector<Edit>> getVariants(FrontendClient& frontendClient, const TestCase& preprocessed,
                                                  std::string_view passName) {
  std::map<uint64_t, std::vector<Edit>> variants;
  for (Edit& edit :
       frontendClient.runPass(preprocessed, frontendClient.validate(preprocessed), findPassIndex(passName)).value())
    variants[(edit.seriesId >> Edit::variantShift) - 1].push_back(std::move(edit));
  return variants;
}

/// Returns the patch that applies `variant` of the pass `passName` at all sites of k.cl, built with `options`.
SourcePatch::Result makePatch(const std::string& options, std::string_view passName, uint64_t variant) {
  FrontendClient frontendClient{getTestFrontendPool()};
  const TestCase input = readTestCaseFile("k.cl", splitOptions(options));
  const TestCase preprocessed = frontendClient.flattenTestCase(input);
  const std::vector<Edit> edits = getVariants(frontendClient, preprocessed, passName).at(variant);
  auto result = SourcePatch(frontendClient, input, preprocessed).createPatch(edits, patchComment);
  REQUIRE(result.has_value());
  return *result;
}

/// Fills the input buffers of `launch` with extreme values, which `generator` selects.
void fillWithExtremeValues(Launch& launch, std::mt19937& generator) {
  // As floats: zeros, denormals, NaNs, infinities, 1, and the largest numbers.
  constexpr std::array<uint32_t, 12> patterns{0,          0x80000000, 1,          0x7fffffff, 0xffffffff, 0x7fc00000,
                                              0x7f800000, 0xff800000, 0x3f800001, 0x7f7fffff, 0x80000000, 0};
  for (size_t index = 1; index < launch.arguments.size(); ++index)
    for (std::string& bytes = launch.arguments[index].bytes;
         const size_t word : std::views::iota(size_t{0}, bytes.size() / 4))
      bytes.replace(4 * word, 4, encodeNumber(patterns.at(generator() % patterns.size())));
}

/// Runs the kernels of test/kernels/configurable.cl, each with the same extreme values for every source.
class ConfigurableKernels {
public:
  explicit ConfigurableKernels(const TestCase& input) {
    std::mt19937 generator(1);
    const std::vector<Kernel> kernels = frontendClient.sendRequest(input, KernelsRequest{}).value();
    for (const Kernel& kernel : kernels) {
      const Settings::Run flags{.kernel = kernel.name,
                                .global = Range{48, 1, 1},
                                .local = Range{1, 1, 1},
                                .arguments = {"out=<size=8192 ulong fill=0>"}};
      fillWithExtremeValues(launches_.emplace_back(chooseLaunch(kernels, {input}, flags)), generator);
    }
  }

  /// Returns the printf output and the first buffer of each kernel of `preprocessed`. Runs the kernels on PoCL if
  /// `isOnPocl`, and otherwise on Oclgrind.
  const std::vector<std::string>& getKernelOutputs(const TestCase& preprocessed, bool isOnPocl) {
    std::vector<std::string>& outputs = outputs_[{preprocessed.computeFingerprint(), isOnPocl}];
    for (const Launch& launch : std::span(launches_).subspan(outputs.size())) {
      // Disable Oclgrind's optimizer, which miscompiles some kernels.
      Job job = frontendClient.createJob(
          addLaunchSettings(
              isOnPocl ? preprocessed : preprocessed.addSettings(TestCase::encodeOption("-cl-opt-disable")), launch),
          Stage::Run);
      job.processMode = ProcessMode::Reused;
      const ExecutionResult execution =
          pool_.execute(isOnPocl ? Target{findTargetByName("pocl").value()} : createOclgrindTarget(false, true), job);
      INFO(execution.output);
      REQUIRE(execution.kind == OutcomeKind::Pass);
      outputs.push_back(execution.launchOutputs.printfOutput + execution.launchOutputs.outputs.front());
    }
    return outputs;
  }

  FrontendClient frontendClient{getTestFrontendPool()};

private:
  WorkerPool pool_{{.workerCount = 1}};
  std::vector<Launch> launches_;
  std::map<std::pair<uint64_t, bool>, std::vector<std::string>> outputs_;
};

} // namespace

TEST_CASE("each patch preserves kernel outputs for extreme inputs and for other build options") {
  const std::string source = readFile(SOURCE_DIR "/test/kernels/configurable.cl");
  const std::vector<std::string> configurations{
      "-DT=uint -DWIDTH=4 -DCOUNT=2 -DLIMIT=5", "-DT=ulong -DWIDTH=4 -DCOUNT=2 -DLIMIT=5 -DGAIN=7",
      "-DT=uint -DWIDTH=8 -DCOUNT=3 -DLIMIT=6", "-DT=uint -DWIDTH=4 -DCOUNT=2 -DLIMIT=5 -DWIDE",
      "-DT=uint -DWIDTH=4 -DCOUNT=2 -DLIMIT=5 -DSKIP_ODD"};
  const TestCase input(source, splitOptions(configurations.front()));
  ConfigurableKernels kernels(input);
  FrontendClient& frontendClient = kernels.frontendClient;
  const TestCase preprocessed = frontendClient.flattenTestCase(input);
  SourcePatch patch(frontendClient, input, preprocessed);
  std::mt19937 generator(1);
  size_t otherBuildCount = 0; // Counts the non-default configurations that a patch changed.
  for (const Pass& pass : getAllPasses()) {
    // Oclgrind crashes on inline assembly, so there is no reference output for `fence`.
    if (pass.group != PassGroup::Workaround || pass.name == "fence") continue;
    size_t patchCount = 0;
    for (const auto& [variant, edits] : getVariants(frontendClient, preprocessed, pass.name)) {
      // Patching all sites requires the strictest guard, so also patch some sites individually.
      std::vector<std::vector<Edit>> siteSets = patch.groupBySite(edits);
      std::ranges::shuffle(siteSets, generator);
      siteSets.resize(std::min<size_t>(siteSets.size(), std::getenv("ALL_SITES") != nullptr ? SIZE_MAX : 2));
      siteSets.push_back(edits);
      for (const std::vector<Edit>& siteSet : siteSets) {
        const auto result = patch.createPatch(siteSet, patchComment);
        if (!result) continue;
        ++patchCount;
        const bool isOnPocl = pass.name == "built-ins" || (pass.name == "lanes" && siteSet.size() == edits.size());
        for (const std::string& options : configurations) {
          INFO(pass.name << " with " << options << ":\n" << result->patched.getMainSource());
          const TestCase original = frontendClient.flattenTestCase(TestCase(source, splitOptions(options)));
          const TestCase patched =
              frontendClient.flattenTestCase(TestCase(result->patched.getMainSource(), splitOptions(options)));
          if (patched.computeFingerprint() == original.computeFingerprint()) continue;
          otherBuildCount += options != configurations.front() ? 1 : 0;
          CHECK((kernels.getKernelOutputs(patched, isOnPocl) == kernels.getKernelOutputs(original, isOnPocl)));
        }
      }
    }
    INFO(pass.name);
    CHECK(patchCount > 0);
  }
  CHECK(otherBuildCount > 20);
}

TEST_CASE("a patch preserves the spelling of macros and types") {
  const auto [source, options, pass, variant,
              expectedLine] = GENERATE(table<std::string, std::string, std::string, uint64_t, std::string>({
      {"#define TAIL(v) ((v).hi.x * GAIN)\n#define RGB(p) (p).xyz\nfloat f(float4 p) { return TAIL(RGB(p)); }\n",
       "-DGAIN=2", "lanes", 0, "float f(float4 p) { return ((RGB(p)).zz.x * GAIN); }"},
      {"#define SQUARE(x) ((x) * (x))\nfloat2 f(float4 p) { return SQUARE(p.hi); }\n", "", "lanes", 0,
       "float2 f(float4 p) { return SQUARE(p.zw); }"},
      {"#define TWICE(s) do { for (int i = 0; i < 2; ++i) s; } while (0)\nvoid f(int a) { TWICE(++a); }\n", "",
       "unrolling", 0, "#define TWICE(s) do { _Pragma(\"unroll 1\") for (int i = 0; i < 2; ++i) s; } while (0)"},
      {"int f(int j) { int sums[N] = {0}; return sums[j]; }\n", "-DN=4", "members", 0,
       "for (uint zeroed = 0; zeroed < sizeof sums / sizeof sums[0]; ++zeroed) sums[zeroed] = 0; return sums[j]; }"},
      {"void f(global int *p, int i) { while (i < N) { p[i++] = 0; } }\n", "-DN=4", "loops", 0,
       "while (1) { if (!(i < N)) break;"},
      {"typedef uint __attribute__((aligned(1))) loose;\nvoid f(global loose *p, int i) { *(p + i) = 1; }\n", "",
       "split", 0, "{ global loose *part = p + i; *(part) = 1; }"},
      {"int f(int4 v) {\n  int a = v.hi.x;\n  return a + __LINE__;\n}\n", "", "lanes", 0, "#line 2\n  int a = v.zw.x;"},
  }));
  const TemporaryWorkingDirectory workspace;
  writeFile("k.cl", source);
  const SourcePatch::Result result = makePatch(options, pass, variant);
  CHECK_THAT(result.patched.getMainSource(), Contains(expectedLine));
  CHECK(result.guard.getText().empty());
}

TEST_CASE("a patch is guarded by the macros that it depends on") {
  const auto [header, source, options, pass, variant, otherOptions] =
      GENERATE(table<std::string, std::string, std::string, std::string, uint64_t, std::string>({
          {"", "float f(T *p) { return (*p).hi.x; }", "-DT=float4", "lanes", 0, "-DT=float8"},
          {"#ifdef LOW\n#define HALF(v) (v).lo\n#else\n#define HALF(v) (v).hi\n#endif\n",
           "float2 f(float4 v) { return HALF(v); }", "", "lanes", 0, "-DLOW"},
          {"#ifndef HALF\n#define HALF(v) (v).hi\n#endif\n", "float2 f(float4 v) { return HALF(v); }", "", "lanes", 0,
           "-DHALF(v)=v.lo"},
          {"#if LEVEL > 2\ntypedef float8 vector;\n#else\ntypedef float4 vector;\n#endif\n",
           "float f(vector v) { return v.hi.x; }", "-DLEVEL=1", "lanes", 0, "-DLEVEL=3"},
          {"#if LEVEL > 2\nenum { size = 50000 };\n#else\nenum { size = 5 };\n#endif\n",
           "void f(int *p) { for (int i = 0; i < size; ++i) *p = i; }", "", "counters", 0, "-DLEVEL=3"},
          {"", "float f(float4 v, float8 w) { {\n#ifdef HIDE\nfloat8 v = w;\n#endif\n++w; ++w; return v.hi.x; } }", "",
           "lanes", 0, "-DHIDE"},
          {"", "void f(int *p) { for (int i = 0;; ++i) { HOOK; *p = i; } }", "-DHOOK=", "loops", 1, "-DHOOK=continue"},
          {"", "long f(int a) { return -(a * SCALE); }", "-DSCALE=2", "split", 0, "-DSCALE=2L"},
          {"", "struct e {};\nint f() {\n#ifdef SIZE\nreturn sizeof(struct e);\n#endif\nreturn 1; }", "", "zero-size",
           0, "-DSIZE"},
          {"#ifndef VECTOR\n#define VECTOR float4\n#define WIDTH 4\n#endif\n", "float f(VECTOR v) { return v.hi.x; }",
           "", "lanes", 0, "-DVECTOR=float8"},
          {"#define WIDE 1\n#if MODE == WIDE\n#define T float8\n#else\n#define T float4\n#endif\n",
           "float f(T v) { return v.hi.x; }", "-DMODE=0", "lanes", 0, "-DMODE=WIDE"},
          {"#pragma push_macro(\"T\")\n#undef T\n#pragma pop_macro(\"T\")\n", "float f(T v) { return v.hi.x; }",
           "-DT=float4", "lanes", 0, "-DT=float8"},
          {"#if __has_include(<twice.h>)\n#define T float8\n#else\n#define T float4\n#endif\n",
           "float f(T v) { return v.hi.x; }", "", "lanes", 0, "-I" SOURCE_DIR "/test/fixtures/include"},
          {"#ifdef WIRE\n#pragma pack(1)\n#endif\n",
           "struct s { uint id; uchar kind; uint words[0]; }; uint f(struct s *p) { return p->words[1]; }", "-DWIRE",
           "zero-size", 0, ""},
          {"#ifdef FAST\n#define sin native_sin\n#endif\n", "float f(float a, float *c) { return sincos(a, c); }", "",
           "built-ins", 0, "-DFAST"},
          {"", "#ifdef BOTH\nuint g(uint a) { return clz(a); }\n#endif\nuint f(uint a) { return clz(a); }", "-DBOTH",
           "built-ins", 0, ""},
          {"", "float4 f(global float *p) { return vload4(0, p); }", "-cl-std=CL2.0", "built-ins", 0, "-cl-std=CL1.2"},
          {"", "void f(int a) {\n#ifdef UNROLL\n#pragma unroll 4\n#endif\nwhile (a) --a; }", "", "unrolling", 0,
           "-DUNROLL"},
          {"enum level { first = FIRST };\n", "long f(enum level a) { return -(a - 1); }", "-DFIRST=0", "split", 0,
           "-DFIRST=1"},
          {"", "int f(int i) { int tile[2][N]; return **(tile + i); }", "-DN=4", "split", 0, "-DN=8"},
          {"float f(vector v) { return v.hi.x; }\n", "", "-Dvector=float4", "lanes", 0, "-Dvector=float8"},
      }));
  const TemporaryWorkingDirectory workspace;
  writeFile("config.h", header);
  writeFile("k.cl", "#include \"config.h\"\n" + source + "\n");
  FrontendClient frontendClient{getTestFrontendPool()};
  const auto getPreprocessedText = [&](const std::string& buildOptions) {
    return normalizeTokenSpacing(
        frontendClient.flattenTestCase(readTestCaseFile("k.cl", splitOptions(buildOptions))).getMainSource());
  };
  const std::string original = getPreprocessedText(options);
  const std::string otherOriginal = getPreprocessedText(otherOptions);
  for (const auto& [name, file] : makePatch(options, pass, variant).files)
    writeFile(name.empty() ? "k.cl" : name, file.after);
  INFO(readFile("k.cl"));
  CHECK(getPreprocessedText(options) != original);
  CHECK(getPreprocessedText(otherOptions) == otherOriginal);
}

TEST_CASE("a patch that depends on a type size is inactive on other targets") {
  const TemporaryWorkingDirectory workspace;
  writeFile("k.cl",
            "enum { count = 131072 / sizeof(size_t) };\nvoid f(int *p) { for (int i = 0; i < count; ++i) *p = i; }\n");
  const TestCase patched = makePatch("", "counters", 0).patched;
  FrontendClient frontendClient{getTestFrontendPool()};
  CHECK_THAT(frontendClient.flattenTestCase(patched).getMainSource(), Contains("short i"));
  frontendClient.dialect.triple = "spir-unknown-unknown";
  CHECK_THAT(frontendClient.flattenTestCase(patched).getMainSource(), !Contains("short"));
}

TEST_CASE("a patch of a header is inactive in other files that include the header") {
  const TemporaryWorkingDirectory workspace;
  writeFile("half.h", "float get_half(vector v) { return v.hi.x; }\n");
  writeFile("k.cl", "typedef float4 vector;\n#include \"half.h\"\n");
  writeFile("other.cl", "typedef float8 vector;\n#include \"half.h\"\n");
  for (const auto& [name, file] : makePatch("", "lanes", 0).files) writeFile(name.empty() ? "k.cl" : name, file.after);
  FrontendClient frontendClient{getTestFrontendPool()};
  CHECK_THAT(normalizeTokenSpacing(frontendClient.flattenTestCase(readTestCaseFile("k.cl", {})).getMainSource()),
             Contains("v . zw . x"));
  CHECK_THAT(normalizeTokenSpacing(frontendClient.flattenTestCase(readTestCaseFile("other.cl", {})).getMainSource()),
             Contains("v . hi . x"));
}

TEST_CASE("a workaround of format 1 matches only the original options and headers") {
  const TemporaryWorkingDirectory workspace;
  const std::string header = "typedef int3 vector;\n";
  writeFile("include/config.h", header);
  const Json entry{{"device", "d"},
                   {"driverVersion", "1"},
                   {"sourceDigest", ""},
                   {"build", computeDigest("-DN=1 " + computeDigest(header))},
                   {"includes", {{fs::absolute("include/config.h").string(), computeDigest(header)}}},
                   {"file", "workaround/source-1.cl"},
                   {"isFlat", false},
                   {"droppedOptions", Json::array()},
                   {"addedOptions", Json::array()}};
  writeFile("out/workarounds.json", Json{{"format", 1}, {"workarounds", Json::array({entry})}}.dump());
  const SourceOverride sourceOverride = SourceOverride::load("out").at(0);
  const auto matchesBuild = [&](const std::string& options) {
    return sourceOverride.findMismatch({"#include \"config.h\"\n", options, fs::current_path()}).empty();
  };
  CHECK(matchesBuild("-I include -DN=1"));
  CHECK(!matchesBuild("-I include -DN=2"));
  writeFile("include/config.h", "typedef int4 vector;\n");
  CHECK(!matchesBuild("-I include -DN=1"));
}

TEST_CASE("a patch asserts a macro value that the preprocessor cannot compare") {
  const TemporaryWorkingDirectory workspace;
  writeFile("k.cl", "float f(float a) { return -(a / SCALE); }\n");
  const std::string patched = makePatch("-DSCALE=0.5f", "split", 0).patched.getMainSource();
  FrontendClient frontendClient{getTestFrontendPool()};
  CHECK(frontendClient.validate(TestCase(patched, {"-DSCALE=0.5f"})).isErrorFree());
  CHECK_THAT(frontendClient.validate(TestCase(patched, {"-DSCALE=0.5"})).firstError,
             Contains("another value of SCALE"));
}

} // namespace clreduce::test
