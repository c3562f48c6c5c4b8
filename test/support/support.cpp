#include "test/support/support.h"

#include "oracle/client/devices.h"
#include "passes/frontend/test_case.h"

#include <sys/wait.h>

#include <thread>

namespace clreduce::test {

FrontendPool& getTestFrontendPool() {
  // A frontend process keeps the working directory in which it was forked.
  static std::map<fs::path, FrontendPool> poolsByDirectory;
  return poolsByDirectory.try_emplace(fs::current_path(), 1).first->second;
}

std::string normalizeTokenSpacing(const std::string& source) {
  std::vector<std::string> spellings;
  for (const Token& token : tokenizeText(source))
    spellings.push_back(source.substr(token.begin, token.end - token.begin));
  return joinStrings(spellings);
}

ScopedEnvironmentVariable::ScopedEnvironmentVariable(std::string name, const std::string& value)
    : name_(std::move(name)) {
  if (const char* previousValue = std::getenv(name_.c_str())) previousValue_ = previousValue;
  setenv(name_.c_str(), value.c_str(), 1);
}

ScopedEnvironmentVariable::~ScopedEnvironmentVariable() {
  previousValue_ ? setenv(name_.c_str(), previousValue_->c_str(), 1) : unsetenv(name_.c_str());
}

FaultySimulator::FaultySimulator(const std::string& rules, const std::string& miscompiledPattern)
    : faultRulesVariable("CLREDUCE_TEST_FAULTS", rules),
      miscompiledPatternVariable("CLREDUCE_TEST_DROP", miscompiledPattern),
      oclgrindPathVariable("CLREDUCE_TEST_OCLGRIND", findTargetByName("oclgrind").value().driver) {}

TemporaryWorkingDirectory::TemporaryWorkingDirectory()
    : pathVariable_("PATH", getExecutablePath().parent_path().string() + ":" + std::getenv("PATH")),
      tmpdirVariable_("TMPDIR", directory / "tmp") {
  fs::create_directory(directory / "tmp");
  fs::current_path(directory);
}

TemporaryWorkingDirectory::~TemporaryWorkingDirectory() {
  std::error_code ignored;
  fs::current_path(previousDirectory_, ignored);
  fs::remove_all(directory, ignored);
}

ShellResult TemporaryWorkingDirectory::runShell(const std::string& command) const {
  const int status = std::system(fmt::format("({}\n) >.output 2>.errors </dev/null", command).c_str());
  return {WEXITSTATUS(status), readFile(directory / ".output"), readFile(directory / ".errors")};
}

ShellResult TemporaryWorkingDirectory::runReduction(const std::string& source, const std::string& arguments,
                                                    WithReport /*tag*/) const {
  writeFile(directory / "k.cl", source);
  ShellResult run = runShell("clreduce k.cl -o out --force " + arguments);
  INFO(run.standardError);
  REQUIRE(run.exitStatus == 0);
  return run;
}

std::string TemporaryWorkingDirectory::expectRejection(int expectedStatus, const std::string& source,
                                                       const std::string& arguments) const {
  writeFile(directory / "k.cl", source);
  const ShellResult run = runShell("clreduce k.cl -o rejected " + arguments);
  INFO(run.standardError);
  CHECK(run.exitStatus == expectedStatus);
  CHECK(!fs::exists(directory / "rejected"));
  return run.standardError;
}

void TemporaryWorkingDirectory::writeScript(const std::string& name, const std::string& body) const {
  writeFile(directory / name, "#!/bin/sh\n" + body + "\n");
  fs::permissions(directory / name, fs::perms::owner_all);
}

std::vector<std::string> TemporaryWorkingDirectory::findLeakedProcesses() const {
  std::vector<std::string> processNames;
  for (int attempt = 0; attempt < 100; ++attempt) {
    processNames.clear();
    for (const auto& process : fs::directory_iterator("/proc")) {
      std::error_code ignoredError;
      const std::string name = process.path().filename();
      if (std::isdigit(name.front()) != 0 && name != std::to_string(getpid()) &&
          fs::read_symlink(process.path() / "cwd", ignoredError).string().starts_with(directory.string()))
        processNames.push_back(readFileOrEmpty(process.path() / "comm"));
    }
    if (processNames.empty()) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return processNames;
}

std::string makeProgramWithStatement(const std::string& trigger) {
  return R"(// Smooths a signal.
#define TAPS 5
typedef struct { float gain, offset; int length; } settings;
constant float weights[TAPS] = {0.1f, 0.2f, 0.4f, 0.2f, 0.1f};

static float smooth(global const float *in, int at, int length) {
  float sum = 0.0f;
  for (int tap = 0; tap < TAPS; ++tap) {
    sum += weights[tap] * in[min(at + tap, length - 1)];
    )" + trigger +
         R"(
  }
  return sum;
}

kernel void filter(global const float *in, global float *out, settings chosen) {
  const int at = get_global_id(0);
  if (at < chosen.length) out[at] = chosen.gain * smooth(in, at, chosen.length) + chosen.offset;
}

kernel void clear(global float *out) { out[get_global_id(0)] = 0.0f; }
)";
}

} // namespace clreduce::test
