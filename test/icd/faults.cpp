#include "test/icd/faults.h"

#include <boost/regex.hpp>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>
#include <unistd.h>

#undef NDEBUG
#include <cassert>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>

namespace testicd {
namespace {

const pid_t loaderProcessId = getpid();
int* volatile nullPointer = nullptr;
volatile long sink = 0;

[[gnu::noinline]] void crashAtFirstSite() { *nullPointer = 1; }
[[gnu::noinline]] void crashAtSecondSite() { *nullPointer = 2; }

[[gnu::noinline]] void overflowStack() {
  if (nullPointer == nullptr) overflowStack();
  sink = sink + 1;
}

void spinForSeconds(double seconds) {
  const auto deadline = std::clock() + static_cast<std::clock_t>(seconds * CLOCKS_PER_SEC);
  while (std::clock() < deadline) sink = sink + 1;
}

void allocateMemory(size_t mebibytes) {
  std::vector<std::string> blocks;
  while (blocks.size() < mebibytes) sink = static_cast<unsigned char>(blocks.emplace_back(size_t{1} << 20, 'x').back());
}

void spawnDetachedChild(const std::string& sleepArgument) {
  if (fork() != 0) return;
  setsid();
  execlp("sleep", "sleep", sleepArgument.c_str(), nullptr);
}

/// Prints the return values of the C library functions that the oracle interposes, and aborts.
void callLibc() {
  std::cerr << "results " << open("magic", O_RDONLY) << ' ' << open64("magic", O_RDONLY) << ' ' << fsync(-7) << ' '
            << fdatasync(-7) << '\n';
  std::abort();
}

struct RuleMatch {
  std::string text;
  long matchCount;
  std::string_view source;
};

const std::map<std::string, void (*)(const RuleMatch&)> faultActions{
    {"segv", [](const RuleMatch&) { crashAtFirstSite(); }},
    {"other-segv", [](const RuleMatch&) { crashAtSecondSite(); }},
    {"recurse", [](const RuleMatch&) { overflowStack(); }},
    {"abort", [](const RuleMatch&) { std::abort(); }},
    {"assert", [](const RuleMatch&) { assert(nullPointer != nullptr); }},
    {"call-libc", [](const RuleMatch&) { callLibc(); }},
    {"trap", [](const RuleMatch&) { std::raise(SIGILL); }},
    {"exit-0", [](const RuleMatch&) { std::exit(0); }},
    {"exit-9", [](const RuleMatch&) { std::exit(9); }},
    {"spin", [](const RuleMatch&) { spinForSeconds(1e6); }},
    {"sleep", [](const RuleMatch&) { sleep(1'000'000); }},
    {"delay", [](const RuleMatch&) { sleep(2); }},
    {"exponential",
     [](const RuleMatch& match) {
       spinForSeconds(std::ldexp(1e-3, static_cast<int>(std::min(match.matchCount, 30L))));
     }},
    {"memory", [](const RuleMatch& match) { allocateMemory(static_cast<size_t>(match.matchCount) * 16); }},
    {"no-memory", [](const RuleMatch&) { errno = ENOMEM, crashAtFirstSite(); }},
    {"flood",
     [](const RuleMatch&) {
       while (std::cout << std::string(size_t{1} << 20, 'x')) continue;
     }},
    {"leave-child", [](const RuleMatch& match) { spawnDetachedChild(match.text); }},
    {"kill-worker", [](const RuleMatch&) { kill(getppid(), SIGKILL), pause(); }},
    {"stop-worker", [](const RuleMatch&) { kill(getppid(), SIGSTOP); }},
    {"append",
     [](const RuleMatch& match) { std::ofstream(match.text, std::ios::app) << std::string(match.source) + '\1'; }},
};

/// Returns Clang's diagnostics and AST dump for `source`, compiled with `options`.
std::string dumpClangAst(const std::string& source, const std::string& options) {
  std::ofstream("view.cl") << source;
  std::ofstream("view.options") << options;
  // The command is a constant, so no input reaches the shell.
  std::ignore = std::system(CLANG " -x cl -target spir64 -fsyntax-only -fno-color-diagnostics -Xclang -ast-dump "
                                  "view.cl @view.options >view.txt 2>&1");
  std::ifstream dumpFile("view.txt");
  return {std::istreambuf_iterator<char>(dumpFile), {}};
}

/// Returns true with the probability `rate` of `rule`, or always if the rule has no rate.
bool sampleFailureRate(const nlohmann::json& rule) {
  if (!rule.contains("rate")) return true;
  const std::string counterPath = rule["counter"];
  std::ofstream(counterPath, std::ios::app) << '.';
  std::seed_seq seeds{rule["seed"].get<uintmax_t>(), std::filesystem::file_size(counterPath)};
  std::mt19937 generator(seeds);
  return std::bernoulli_distribution(rule["rate"])(generator);
}

} // namespace

std::optional<std::string> injectFaults(const std::string& stage, const std::string& source,
                                        const std::string& options) {
  static int buildCount = 0;
  buildCount += stage == "build" ? 1 : 0;
  const char* rules = std::getenv("CLREDUCE_TEST_FAULTS");
  for (const auto& rule : nlohmann::json::parse(rules != nullptr ? rules : "[]")) {
    if (rule.value("stage", "build") != stage || rule.value("warm", buildCount > 1) != (buildCount > 1) ||
        (rule.contains("forked") && getpid() == loaderProcessId) ||
        !boost::regex_search(options, boost::regex(rule.value("options", ""))))
      continue;
    const std::string searchedText = rule.contains("in") ? dumpClangAst(source, options) : source;
    const boost::regex pattern(rule.value("when", R"(\A(?!__kernel void harmless|#define CLREDUCE))"));
    const boost::sregex_iterator firstMatch(searchedText.begin(), searchedText.end(), pattern);
    const long matchCount = std::distance(firstMatch, {});
    if (matchCount < rule.value("times", 1) || !sampleFailureRate(rule)) continue;
    const RuleMatch ruleMatch{firstMatch->format(rule.value("text", "")), matchCount, source};
    if (rule["do"] == "refuse") return ruleMatch.text;
    if (rule["do"] != "append") std::cerr << ruleMatch.text << '\n';
    faultActions.at(rule["do"])(ruleMatch);
  }
  return std::nullopt;
}

} // namespace testicd
