// End-to-end tests of `clreduce capture`, and of reductions whose input is a capture.
#include "test/support/support.h"

namespace clreduce::test {

namespace {

const std::string poclEnvironment = "OCL_ICD_VENDORS=pocl.icd ";
const std::string poclCrashKernel =
    "kernel void grade(global float4 *pixels) { pixels[0].x = TAIL(pixels[1].xyz).x; }\n";

void requireWorkingReproducer(const TemporaryWorkingDirectory& workspace, const std::string& captureDirectory) {
  const ShellResult run = workspace.runShell("clreduce " + captureDirectory + " -o out");
  INFO(run.standardError);
  REQUIRE(run.exitStatus == 0);
  CHECK_THAT(run.standardOutput, Contains("repro.c fails the same way"));
  CHECK(workspace.readResultJson()["tokens"]["after"] <= 15);
  CHECK(workspace.runShell("cc out/report/repro.c -lOpenCL -o repro && env -i POCL_CACHE_DIR=tmp ./repro").exitStatus ==
        139);
}

} // namespace

TEST_CASE("a C application that crashes PoCL is captured, and reduces after its files are deleted") {
  const TemporaryWorkingDirectory workspace;
  writeFile("app/fine.cl", "kernel void fine() {}");
  writeFile("app/grade.cl", "#include \"colour/all.h\"\n" + poclCrashKernel);
  writeFile("app/inc/colour/all.h", "#include \"../tail.h\"\n#include EXTRA\n");
  writeFile("app/inc/tail.h", "#define TAIL(v) v.hi\n");
  writeFile("app/inc/extra.h", "\n");
  const ShellResult run =
      workspace.runShell("cd app && " + poclEnvironment +
                         "clreduce capture -o ../saved -- test-host build '-I inc -DEXTRA=<extra.h>' fine.cl grade.cl");
  CHECK(run.exitStatus == 0);
  CHECK_THAT(run.standardOutput, Contains("Segmentation fault") &&
                                     Contains("program-2 failed: clBuildProgram never returned") &&
                                     Contains("clreduce ../saved/program-2"));
  fs::remove_all("app");
  requireWorkingReproducer(workspace, "saved");
  CHECK_THAT(readFile("out/findings.md"), Contains("`app/inc/tail.h:1`"));
}

TEST_CASE("a PyOpenCL program that crashes PoCL is captured, reduced and reproduced") {
  const TemporaryWorkingDirectory workspace;
  writeFile("k.cl", "#define TAIL(v) v.hi\n" + poclCrashKernel);
  writeFile("app.py",
            "import pyopencl as cl\ncontext = cl.create_some_context(False)\n"
            "cl.Program(context, 'kernel void fine() {}').build()\ncl.Program(context, open('k.cl').read()).build()\n");
  const std::string commandTemplate = "XDG_CACHE_HOME=$PWD/cache " + poclEnvironment + "{} /usr/bin/python3 app.py";
  workspace.runShell(fmt::format(fmt::runtime(commandTemplate), "")); // Populates PyOpenCL's binary cache.
  CHECK_THAT(workspace.runShell(fmt::format(fmt::runtime(commandTemplate), "clreduce capture --")).standardOutput,
             Contains("Saved 2 programs") && !Contains("binary"));
  requireWorkingReproducer(workspace, "python3.capture");
}

TEST_CASE("capture supports threads, child processes and a loader opened with dlopen") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver("[]");
  writeFile("k.cl", "kernel void k() {}");
  CHECK_THAT(workspace.runShell("clreduce capture -o one -- test-host threads '' k.cl k.cl k.cl k.cl").standardOutput,
             Contains("Saved 4 programs"));
  writeFile("late.py", "from ctypes import *\ncl = CDLL('libOpenCL.so.1')\nplatform, device = c_void_p(), "
                       "c_void_p()\ncl.clGetPlatformIDs(1, byref(platform), None)\n"
                       "cl.clGetDeviceIDs(platform, c_ulong(0xFFFFFFFF), 1, byref(device), "
                       "None)\ncl.clCreateContext.restype = c_void_p\n"
                       "context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))\n"
                       "cl.clCreateProgramWithSource(context, 1, byref(c_char_p(b'late')), None, None)\n");
  workspace.runShell("clreduce capture -o two -- /usr/bin/python3 late.py");
  CHECK(readFile("two/program-1/source.cl") == "late");
}

TEST_CASE("capture reports why there is no program to reduce") {
  const TemporaryWorkingDirectory workspace;
  writeFile("k.cl", "kernel void k() {}");
  CHECK_THAT(workspace.runShell("clreduce capture -- true").standardError,
             Contains("nothing was captured") && Contains("no OpenCL call"));
  CHECK_THAT(workspace.runShell("clreduce capture -- no-such-program").standardError, Contains("cannot run"));
  const FaultyDriver driver(R"([{"do": "segv", "stage": "reload"}])");
  CHECK_THAT(workspace.runShell("clreduce capture -- test-host none ''").standardError,
             Contains("created no OpenCL program"));
  CHECK_THAT(workspace.runShell("clreduce capture -o saved -- test-host binary '' k.cl").standardOutput,
             Contains("created from a binary") && Contains("program.bin"));
  CHECK_THAT(workspace.runShell("clreduce saved").standardError, Contains("only source and SPIR-V"));
  CHECK_THAT(workspace.runShell("clreduce capture -o saved -- true").standardError, Contains("--force"));
}

TEST_CASE("capture saves the program when a hanging application is interrupted") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "sleep"}])");
  writeFile("k.cl", "kernel void k() {}");
  const ShellResult run =
      workspace.runShell("clreduce capture -o saved -- test-host build -w k.cl & until grep -qs clBuildProgram "
                         "saved/*/program.json; do sleep 0.05; done; kill $!; wait $!");
  CHECK_THAT(run.standardOutput, Contains("clBuildProgram never returned"));
  CHECK(workspace.findLeakedProcesses() == std::vector<std::string>{});
}

TEST_CASE("linked sources are replayed, and remain separate if the failure requires linking") {
  const TemporaryWorkingDirectory workspace;
  writeFile("main.cl", "float tail(float4 v);\nkernel void k(global float4 *p) { p[0].x = tail(p[SLOT]); }\n");
  writeFile("tail.cl", "#ifndef SLOT\nfloat tail(float4 v) { return v.xyz.hi.x; }\n#endif\n");
  workspace.runShell(poclEnvironment + "clreduce capture -o crash -- test-host link -DSLOT=1 main.cl tail.cl");
  CHECK_THAT(workspace.runShell("clreduce check crash").standardOutput, Contains("segv in compile"));

  writeFile("tail.cl", "float tail(float4 v) { return v.x + clz(2); }\nint other(int a) { return a; }\n");
  const FaultyDriver driver(R"([{"do": "segv", "when": "kernel.*LINKED.*clz"}])");
  workspace.runShell("clreduce capture -o apart -- test-host link -DSLOT=1 main.cl tail.cl");
  const ShellResult run = workspace.runShell("clreduce apart -o out");
  INFO(run.standardError);
  CHECK_THAT(run.standardOutput, Contains("repro.c fails the same way"));
  CHECK(workspace.readResultJson()["failure"]["stage"] == "link");
  CHECK(workspace.readResultJson()["linked_sources"].size() == 1);
  CHECK(workspace.runShell("clreduce recheck out").exitStatus == 1);
}

TEST_CASE("linked sources are merged if the failure does not require linking") {
  const TemporaryWorkingDirectory workspace;
  writeFile("main.cl", "int tail(int v);\nkernel void k(global int *p) { p[0] = tail(p[1]); }\n");
  writeFile("tail.cl", "int tail(int v) { return clz(v); }\n");
  const FaultyDriver driver(R"([{"do": "segv", "when": "kernel void (?!harmless).*clz"}])");
  workspace.runShell("clreduce capture -o saved -- test-host link '' main.cl tail.cl");
  REQUIRE(workspace.runShell("clreduce saved -o out --no-report").exitStatus == 0);
  CHECK(workspace.readReducedSource() == "kernel void a ( ) { clz ( 0 ) ; }");
  CHECK(!workspace.readResultJson().contains("link_options"));
}

TEST_CASE("a captured launch contains the application's argument values") {
  const TemporaryWorkingDirectory workspace;
  writeFile("k.cl", "kernel void k(global int *out, global const int *in, int n, local int *spare) { "
                    "out[get_global_id(0)] = clz(in[n]) + in[n]; }");
  CHECK_THAT(workspace.runShell(poclEnvironment + "clreduce capture --launches -o saved -- test-host launch '' k.cl")
                 .standardOutput,
             Contains("--stage run"));
  CHECK_THAT(workspace
                 .runShell(poclEnvironment +
                           "clreduce capture --launches --launch-size 0.00001M -o small -- test-host launch '' k.cl")
                 .standardOutput,
             Contains("larger than the limit"));
  const FaultySimulator driver("[]", R"(clz\(in\[n\]\))");
  CHECK_THAT(workspace.runShell("clreduce check saved --stage run --device simulator0").standardOutput,
             Contains("out[7] is 95, expected 120"));
}

TEST_CASE("a source dump of Intel's intercept layer is loaded with its last build options") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "segv", "when": "clz", "options": "-DLAST"}])");
  writeFile("CLI_0003_1A2B3C4D_source.cl", std::string("kernel void k() { clz(0); }\0", 28));
  writeFile("CLI_0003_1A2B3C4D_0000_00FF00FF_options.txt", "-DFIRST");
  writeFile("CLI_0003_1A2B3C4D_0001_00EE00EE_options.txt", "-DLAST");
  writeFile("CLI_0004_99999999_0000_00EE00EE_options.txt", "-DOTHER");
  CHECK(workspace.runShell("clreduce check CLI_0003_1A2B3C4D_source.cl").exitStatus == 0);
}

} // namespace clreduce::test
