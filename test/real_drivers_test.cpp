// End-to-end reductions of real compiler bugs in Debian 12's OpenCL drivers.

#include "common/shell_words.h"
#include "oracle/client/devices.h"
#include "oracle/client/worker_pool.h"
#include "test/support/support.h"

namespace clreduce::test {

TEST_CASE("PoCL executes kernels in forked processes, including those of a deferred fork server") {
  WorkerPool pool({});
  Job job = createHealthCheckJob(Stage::Run);
  job.processMode = GENERATE(ProcessMode::Forked, ProcessMode::DeferredFork);
  for (const int value : {3, 4}) {
    job.source = fmt::format("kernel void harmless(global int *out) {{ *out = {}; }}", value);
    const ExecutionResult execution = pool.execute({findTargetByName("pocl").value()}, job);
    CHECK(!execution.isFromNewProcess);
    CHECK(execution.launchOutputs.outputs == std::vector<std::string>{encodeNumber(value)});
  }
}

TEST_CASE("real compiler bugs are reduced to small kernels with the same signature") {
  const TemporaryWorkingDirectory workspace;
  const auto [file, target, options, kind, maxTokenCount] =
      GENERATE(table<std::string, std::string, std::string, std::string, int>({
          {"colour_grade.cl", "--device pocl", "-DTILE=16 -DBINS=64 -I " + (examplesDirectory / "include").string(),
           "segv", 15},
          {"heat_grid.cl", "--device clover", "", "segv", 30},
          {"particles_printf.cl", "--device rusticl", "", "abort", 20},
          {"packet_filter.cl", "--device rusticl", "", "exit", 20},
          {"hash_table_fence.cl", "--device oclgrind --passes-on pocl --stage build", "", "segv", 12},
      }));
  INFO(file);
  workspace.runReduction(readFile(examplesDirectory / file), fmt::format("{} {} --until {}", target, options, kind));
  const Json result = workspace.readResultJson();
  CHECK(result["tokens"]["after"] <= maxTokenCount);
  CHECK(
      workspace
          .runShell(fmt::format("clreduce check out/reduced.cl --device {} --signature {}", splitString(target, " ")[1],
                                quoteForShell(result["failure"]["signature"].get<std::string>())))
          .exitStatus == 0);
}

TEST_CASE("preprocessor conditionals are evaluated with the device's predefined macros") {
  const TemporaryWorkingDirectory workspace;
  const std::string source =
      "#if defined(POCL_DEVICE_ADDRESS_BITS) && __OPENCL_VERSION__ >= 120 && !defined(__SPIR__)\n"
      "kernel void k(float4 v) { v.xyz.hi; }\n#else\nkernel void k() {}\n#endif\n";
  workspace.runReduction(source, "--device pocl --passes flatten");
  CHECK(workspace.readReducedSource() == "kernel void k ( float4 v ) { v . xyz . hi ; }");
}

TEST_CASE("a deferred fork server compiles the source of each candidate") {
  const TemporaryWorkingDirectory workspace;
  const std::string device = GENERATE("pocl", "clover");
  WorkerPool pool({});
  for (const std::string name : {"first", "second", "third"}) {
    Job job{.source = "kernel void k() { " + name + "; }", .lastStage = Stage::Build};
    job.processMode = ProcessMode::DeferredFork;
    CHECK_THAT(pool.execute({findTargetByName(device).value()}, job).output,
               Contains("candidate.cl:1:") && Contains("identifier '" + name + "'"));
  }
}

TEST_CASE("a Clang crash is reduced with --command") {
  const TemporaryWorkingDirectory workspace;
  workspace.runReduction(
      readFile(examplesDirectory / "block_choice.cl"),
      "--options=-cl-std=CL2.0 --command 'clang-15 -target spir64 -emit-llvm -fno-crash-diagnostics -c {}'");
  CHECK(workspace.readResultJson()["failure"]["kind"] == "segv");
  CHECK(workspace.readResultJson()["build_options"] == "-cl-std=CL2.0");
  CHECK(workspace.readResultJson()["tokens"]["after"] <= 32);
}

} // namespace clreduce::test
