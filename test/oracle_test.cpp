// Tests of the oracle's worker processes: failure classification, resource limits, the sandbox and command targets.
#include "common/build_options.h"
#include "common/descriptor.h"
#include "common/encoding.h"
#include "oracle/command_line.h"
#include "oracle/signature/log.h"
#include "oracle/signature/signature.h"
#include "reducer/input/resources.h"
#include "reducer/scheduler/scheduler.h"
#include "test/support/support.h"

#include <netinet/in.h>
#include <sys/socket.h>

namespace clreduce::test {
namespace {

/// A scheduler that runs every job on one target.
struct SingleTargetPool : Scheduler {
  explicit SingleTargetPool(Target jobTarget = {DeviceTarget{TEST_ICD}},
                            SchedulerCapacity capacity = {.heartbeatTimeoutSeconds = 3})
      : Scheduler(capacity), target(std::move(jobTarget)) {}
  ExecutionResult runJobOnTarget(Job job, ProcessMode process = ProcessMode::Forked) {
    job.processMode = process;
    return SchedulerClient(*this).execute(target, std::move(job));
  }
  Target target;
};

Job makeFaultTriggerJob(Limits limits = {}) { return {.source = "kernel void bad() {}", .limits = limits}; }

ExecutionResult runCommandTarget(const std::string& command, const std::vector<std::string>& options = {},
                                 bool isSandboxed = true) {
  return SingleTargetPool({CommandTarget{command}, {}, isSandboxed})
      .runJobOnTarget({.source = "text", .options = options});
}

} // namespace

TEST_CASE("each fault is classified with the same kind and stage in a forked and in a new process") {
  const auto [action, kind] = GENERATE(table<std::string, OutcomeKind>({{"segv", OutcomeKind::Segv},
                                                                        {"recurse", OutcomeKind::Segv},
                                                                        {"abort", OutcomeKind::Abort},
                                                                        {"trap", OutcomeKind::Crash},
                                                                        {"exit-0", OutcomeKind::Exit},
                                                                        {"refuse", OutcomeKind::Error},
                                                                        {"no-memory", OutcomeKind::Oom}}));
  const Stage stage = GENERATE(Stage::Build, Stage::Binary, Stage::Kernels, Stage::Reload);
  const FaultyDriver driver(Json::array({{{"do", action}, {"stage", getStageName(stage)}}}).dump());
  SingleTargetPool pool;
  Job job = makeFaultTriggerJob();
  const ExecutionResult forkedResult = pool.runJobOnTarget(job);
  const ExecutionResult newProcessResult = pool.runJobOnTarget(job, ProcessMode::New);
  INFO(action << " " << forkedResult.signature << " " << forkedResult.output);
  CHECK(forkedResult.kind == kind);
  CHECK(forkedResult.stage == stage);
  CHECK((!forkedResult.isFromNewProcess && newProcessResult.isFromNewProcess));
  CHECK(forkedResult.signature == newProcessResult.signature);
  CHECK(pool.runJobOnTarget(createHealthCheckJob()).kind == OutcomeKind::Pass);
  job.lastStage = Stage::Build;
  CHECK(pool.runJobOnTarget(job).isFailure() == (stage == Stage::Build));
}

TEST_CASE("crashes at different addresses have different signatures") {
  const FaultyDriver driver(R"([{"do": "segv", "when": "one"}, {"do": "other-segv", "when": "two"}])");
  SingleTargetPool pool;
  const std::string firstSignature = pool.runJobOnTarget({.source = "one"}).signature;
  CHECK_THAT(firstSignature, StartsWith("segv in build: libtest-icd.so+0x"));
  CHECK(areSignaturesEquivalent(firstSignature, pool.runJobOnTarget({.source = "another one"}).signature));
  CHECK(!areSignaturesEquivalent(firstSignature, pool.runJobOnTarget({.source = "two"}).signature));
}

TEST_CASE("a compiler that spins or sleeps is classified as a hang, with a stack trace") {
  const FaultyDriver driver(Json::array({{{"do", GENERATE("spin", "sleep")}}}).dump());
  const ExecutionResult result = SingleTargetPool().runJobOnTarget(makeFaultTriggerJob({.timeoutSeconds = 0.3}));
  CHECK(result.kind == OutcomeKind::Hang);
  CHECK_THAT(result.signature, Contains("libtest-icd.so"));
}

TEST_CASE("the output of a timed-out command is collected after its parent shell has exited") {
  const std::string tool =
      R"(sh -c 'trap "sleep 0.1; echo Running pass \\\"Slow\\\"; exit" ABRT; sleep 9 & wait'; true {})";
  CHECK(
      SingleTargetPool({CommandTarget{tool}}).runJobOnTarget(makeFaultTriggerJob({.timeoutSeconds = 0.3})).signature ==
      "hang in build: pass 'Slow'");
}

TEST_CASE("time spent waiting for a CPU core does not count towards the timeout") {
  const TemporaryWorkingDirectory workspace;
  // With 20 busy loops on the same core, about 0.3 s of CPU time takes much longer than the timeout of 1 s.
  workspace.writeScript("contend.sh",
                        "for index in $(seq 20); do taskset -c 0 sh -c 'while :; do :; done' & all=\"$all $!\"; done\n"
                        "taskset -c 0 \"$@\"; kill $all");
  const FaultyDriver driver(R"([{"do": "exponential", "when": "x"}])");
  writeFile("k.cl", "xxxxxxxx");
  CHECK_THAT(workspace.runShell("./contend.sh clreduce check k.cl --timeout 1s").standardOutput,
             Contains("kind: pass"));
}

TEST_CASE("the memory limit applies to the whole process tree") {
  const Job job{.source = "", .limits = {.memoryBytes = 150 << 20}};
  const std::string allocate100MiBCommand = "head -c 100M /dev/zero | tail -c 100M | sleep 2";
  CHECK(SingleTargetPool({CommandTarget{allocate100MiBCommand + " # {}"}}).runJobOnTarget(job).kind ==
        OutcomeKind::Pass);
  CHECK(SingleTargetPool({CommandTarget{fmt::format("{0} & {0} # {{}}", allocate100MiBCommand)}})
            .runJobOnTarget(job)
            .kind == OutcomeKind::Oom);
}

TEST_CASE("the default memory limit fits in the available memory, and is independent of --jobs") {
  const uint64_t availableBytes = uint64_t{GENERATE(1U, 4U, 24U, 512U)} << 30;
  Settings settings;
  settings.jobs = GENERATE(std::optional<unsigned>{}, 1U, 64U);
  const Resources resources = Resources::computeResources(settings, 16, availableBytes);
  CHECK(resources.bytesPerCompile == Resources::computeResources({}, 1, availableBytes).bytesPerCompile);
  const auto bytesWithMargin =
      static_cast<uint64_t>(static_cast<double>(resources.bytesPerCompile) * resourceLimitMargin);
  CHECK(resources.countFittingJobs(bytesWithMargin) * bytesWithMargin < availableBytes);
}

TEST_CASE("a killed, stopped or flooding worker causes an infrastructure error and is replaced") {
  const FaultyDriver driver(Json::array({{{"do", GENERATE("kill-worker", "stop-worker", "flood")}}}).dump());
  SingleTargetPool pool;
  const ExecutionResult result = pool.runJobOnTarget(makeFaultTriggerJob());
  CHECK(result.kind == OutcomeKind::InfrastructureError);
  CHECK(result.output.size() < 1 << 20);
  CHECK(pool.runJobOnTarget(createHealthCheckJob()).kind == OutcomeKind::Pass);
}

TEST_CASE("jobs run in new processes if the driver crashes during warm-up") {
  const FaultyDriver driver(R"([{"do": "segv", "when": "harmless"}])");
  SingleTargetPool pool;
  const ExecutionResult result = pool.runJobOnTarget(makeFaultTriggerJob());
  CHECK((result.kind == OutcomeKind::Pass && result.isFromNewProcess));
}

TEST_CASE("child processes of a compile are killed when it completes") {
  const TemporaryWorkingDirectory workspace;
  const FaultyDriver driver(R"([{"do": "leave-child", "text": "987654"}])");
  SingleTargetPool pool;
  CHECK(pool.runJobOnTarget(makeFaultTriggerJob()).kind == OutcomeKind::Pass);
  CHECK(workspace.runShell("cat /proc/[0-9]*/cmdline 2>/dev/null | grep -qa 'sleep.98765[4]'").exitStatus == 1);
}

TEST_CASE("the sandbox blocks network access and writes outside the temporary directory") {
  const TemporaryWorkingDirectory workspace;
  SingleTargetPool probe({CommandTarget{"true {}"}});
  probe.runJobOnTarget(makeFaultTriggerJob());
  if (!probe.getUnenforcedRestrictions().empty()) SKIP("this Linux kernel cannot enforce the sandbox");

  const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  auto* genericAddress = reinterpret_cast<sockaddr*>(&address);
  REQUIRE((bind(listener.get(), genericAddress, size) == 0 && listen(listener.get(), 4) == 0 &&
           getsockname(listener.get(), genericAddress, &size) == 0));
  const std::string writeCommand = "cp {} " + (workspace.directory / "leak").string();
  const std::string connectCommand = fmt::format("bash -c 'cat {{}} >/dev/tcp/127.0.0.1/{}'", ntohs(address.sin_port));

  CHECK(runCommandTarget(writeCommand).kind == OutcomeKind::Error);
  CHECK(!fs::exists("leak"));
  CHECK(runCommandTarget(connectCommand).kind == OutcomeKind::Error);
  CHECK(runCommandTarget(writeCommand, {}, false).kind == OutcomeKind::Pass);
  CHECK(runCommandTarget(connectCommand, {}, false).kind == OutcomeKind::Pass);
}

TEST_CASE("a command can write to its working directory, and runs without core dumps and driver caches") {
  CHECK(runCommandTarget("cp {} copy && cat copy >/dev/null && ulimit -c && echo $POCL_KERNEL_CACHE").output ==
        "0\n0\n");
}

TEST_CASE("the exit status of a command determines the outcome kind") {
  CHECK(runCommandTarget("exit 0 # {}").kind == OutcomeKind::Pass);
  CHECK(runCommandTarget("exit 1 # {}").kind == OutcomeKind::Error);
  CHECK(runCommandTarget("exit 7 # {}").kind == OutcomeKind::Exit);
  CHECK(runCommandTarget("exit 134 # {}").kind == OutcomeKind::Abort);
  CHECK(runCommandTarget("cat {} | sh -c 'kill -SEGV $$'").kind == OutcomeKind::Segv);
}

TEST_CASE("a brief memory peak is measured in a forked and in a new process") {
  const FaultyDriver driver(R"([{"do": "memory", "when": "bad"}])"); // Allocates 16 MiB.
  SingleTargetPool pool;
  const ProcessMode process = GENERATE(ProcessMode::New, ProcessMode::Forked);
  for (int iteration = 0; iteration < 5; ++iteration)
    CHECK(pool.runJobOnTarget(makeFaultTriggerJob(), process).peakBytes > uint64_t{16} << 20);
}

TEST_CASE("decoding a corrupt message fails without crashing") {
  CHECK(decode<bool>("d") == true);
  CHECK(!decode<std::string>(encode(uint64_t{1} << 39)));
  CHECK(decode<std::vector<std::string>>(encode(std::vector<std::string>{"a", ""})) ==
        std::vector<std::string>{"a", ""});
}

TEST_CASE("build options are passed to a command as arguments, without shell expansion") {
  const std::vector<std::string> options{quoteOption("-DA=$(echo no); `echo no` 'x'"), "-w"};
  CHECK(runCommandTarget("printf '[%s]' {}", options).output == "[kernel.cl][-DA=$(echo no); `echo no` 'x'][-w]");
  CHECK(runCommandTarget("printf '[%s]' '{options}!' \"{}\"", options).output ==
        "[-DA=$(echo no); `echo no` 'x' -w!][kernel.cl]");
}

TEST_CASE("relative paths in a command are resolved against the working directory, except outputs") {
  const TemporaryWorkingDirectory workspace;
  writeFile("my tools/cc", "");
  writeFile("a.spv", "");
  CHECK(buildShellCommand(makePathsAbsolute("'my tools/cc' {} -o a.spv && check a.spv", "/" / workspace.directory)) ==
        fmt::format(R"('{}/my tools/cc' "$0" -o a.spv && check a.spv "$@")", workspace.directory.string()));
}

TEST_CASE("a compile may exceed its share of the pool's memory, up to its own limit") {
  const FaultyDriver driver(R"([{"do": "memory", "when": "x"}])"); // Each match allocates 16 MiB.
  SingleTargetPool pool({DeviceTarget{TEST_ICD}}, {.workerCount = 8, .memoryBytes = 400 << 20});
  CHECK(pool.runJobOnTarget({.source = "xxxxxx", .limits = {.memoryBytes = 200 << 20}}).kind == OutcomeKind::Pass);
  CHECK(pool.runJobOnTarget({.source = std::string(16, 'x'), .limits = {.memoryBytes = 200 << 20}}).kind ==
        OutcomeKind::Oom);
}

} // namespace clreduce::test
