#include "oracle/signature/log.h"

#include "common/string_utils.h"
#include "oracle/drivers.h"

#include <boost/algorithm/string.hpp>
#include <boost/regex.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace clreduce {
namespace {

// The maximum length of a log line. A higher limit makes the backtracking patterns below slow; a lower one truncates
// error messages.
constexpr size_t maxLogLineLength = 2000;

/// Returns the lines of `output` without color codes, warnings, notes and source snippets, which could be mistaken for
/// errors.
std::vector<std::string> filterLogLines(const std::string& output) {
  static const boost::regex colorCode(R"(\e\[[\d;]*m)");
  static const boost::regex nonErrorDiagnostic(
      R"(^(?:(?!error|fatal)[^'"]){0,300}?\b(?:warning|note|remark|info)\b[^:'"]{0,20}:)", boost::regex::icase);
  static const boost::regex sourceSnippet(R"(^ *\d* \|)");
  static const boost::regex caretLine(R"([\s~]*\^[\s~]*)");
  std::vector<std::string> lines;
  bool wasPreviousLineKept = false;
  for (const std::string& rawLine : splitString(output, "\r\n")) {
    const std::string line = boost::regex_replace(rawLine.substr(0, maxLogLineLength), colorCode, "");
    const bool isCaretLine = boost::regex_match(line, caretLine);
    if (isCaretLine && wasPreviousLineKept) lines.pop_back();
    wasPreviousLineKept =
        !isCaretLine && !boost::regex_search(line, nonErrorDiagnostic) && !boost::regex_search(line, sourceSnippet);
    if (wasPreviousLineKept) lines.push_back(line);
  }
  return lines;
}

/// Returns capture group 1 of the first of `lines` that matches `pattern`, or std::nullopt if none matches.
std::optional<std::string> findFirstLineMatch(const std::vector<std::string>& lines, const boost::regex& pattern) {
  for (const std::string& line : lines)
    if (boost::smatch match; boost::regex_search(line, match, pattern)) return boost::trim_copy(match.str(1));
  return std::nullopt;
}

/// Returns true if `line` does not distinguish failures: a banner, an error count, a step name, or a generic failure
/// message from a shell or the oracle.
bool isBoilerplateLine(const std::string& line) {
  static const boost::regex boilerplate = [] {
    std::string pattern =
        R"(^\W*$|^\s*\d+ (?:error|warning)s?\b|(?:errors?|warnings?)(?: in total| generated| detected)|^cl\w+ failed with error)"
        R"(|^\W*(?:error\W*)?(?:build|compil\w+|link\w*) (?:has )?failed\W*$|^In file included from|due to (?:previous )?errors?)"
        R"(|command failed|^(?:Aborted|Segmentation fault|Illegal instruction|Bus error|Floating point exception)\b)"
        R"(|^Stack dump|^PLEASE |^Copyright|^(?!.*error).*\bversion \d|^(?:Target|Thread model|InstalledDir):)";
    for (const Vendor& vendor : getVendors())
      if (!vendor.bannerPattern.empty()) pattern.append("|").append(vendor.bannerPattern);
    return boost::regex(pattern, boost::regex::icase);
  }();
  return boost::regex_search(line, boilerplate);
}

} // namespace

std::optional<std::string> findAssertionMessage(const std::string& output) {
  static const boost::regex assertion(R"(([^\s/]+:\d+: .*Assertion .* failed))");
  static const boost::regex unreachable(R"(UNREACHABLE executed at (?:\S*/)?([^\s!]+))");
  static const boost::regex panic(R"(panicked at (?:.*[ /])?([^\s/]+\.rs:\d+))");
  static const boost::regex functionSignature(R"((:\d+: ).*?([\w~]+)\(.*\).*: (Assertion ))");
  const std::vector<std::string> lines = filterLogLines(output);
  if (const auto match = findFirstLineMatch(lines, assertion))
    return boost::regex_replace(*match, functionSignature, "$1$2: $3");
  if (const auto match = findFirstLineMatch(lines, unreachable)) return "unreachable at " + *match;
  if (const auto match = findFirstLineMatch(lines, panic)) return "panic at " + *match;
  return std::nullopt;
}

std::optional<std::string> findFatalErrorMessage(const std::string& output) {
  static const boost::regex fatal(R"(((?:LLVM ERROR|error in backend|what\(\)|Internal (?:Compiler )?Error).*))",
                                  boost::regex::icase);
  return findFirstLineMatch(filterLogLines(output), fatal);
}

std::string findErrorMessage(const std::string& output) {
  static const boost::regex errorKeyword(
      R"(\b(?:error|fatal|invalid\w*|failed|cannot|unable|unsupported|unresolved|undefined)\b)", boost::regex::icase);
  static const boost::regex sourceLocation(R"((?:[^\s:]+:\d+(?::\d+)?: |\([^()]*line=[^()]*\): |[^\s,]+, line \d+; ))");
  std::vector<std::string> lines = filterLogLines(output);
  std::erase_if(lines, isBoilerplateLine);
  if (lines.empty()) return "";
  auto cause =
      std::ranges::find_if(lines, [](const std::string& line) { return boost::regex_search(line, errorKeyword); });
  if (cause == lines.end()) --cause; // fall back to the last line
  std::string text = boost::trim_copy(boost::regex_replace(*cause, sourceLocation, "", boost::format_first_only));
  // Oclgrind's first line contains only a location in Oclgrind's source. The next line contains the cause.
  if (text.starts_with("OCLGRIND FATAL ERROR") && cause + 1 != lines.end()) text = boost::trim_copy(*++cause);
  if (text.ends_with(':') && ++cause != lines.end()) text += " " + boost::trim_copy(*cause);
  return text;
}

std::optional<std::string> findInnermostLlvmPass(const std::string& output) {
  const size_t lastOffset = output.rfind("Running pass");
  if (lastOffset == std::string::npos) return std::nullopt;
  static const boost::regex pass(R"(^Running pass (['"][^'"<]*))");
  const auto match = findFirstLineMatch(filterLogLines(output.substr(lastOffset)), pass);
  return match ? std::optional("pass '" + match->substr(1) + "'") : std::nullopt;
}

StackTrace parsePrintedStackTrace(const std::string& output) {
  // The backtrace formats of LLVM with and without its symbolizer, and of glibc's backtrace_symbols().
  static const boost::regex llvmSymbolizedFrame(
      R"(^\s*#\d+ 0x(?<address>\w+) (?<symbol>.*?) ?\((?<library>[^()]+)\+0x\w+\)$)");
  static const boost::regex llvmUnsymbolizedFrame(R"(^\d+ +(?<library>\S+) +0x(?<address>\w+) ?(?<symbol>.*)$)");
  static const boost::regex glibcFrame(R"((?<library>[^\s(]+)\((?<symbol>[^+)]*)(?:\+\w+)?\) ?\[0x(?<address>\w+)\]$)");
  StackTrace stack;
  for (const std::string& line : splitString(output, "\r\n")) {
    boost::smatch match;
    if (line.size() > maxLogLineLength ||
        (!boost::regex_search(line, match, llvmSymbolizedFrame) &&
         !boost::regex_search(line, match, llvmUnsymbolizedFrame) && !boost::regex_search(line, match, glibcFrame)))
      continue;
    // Keep only the offset within the page, which is independent of ASLR and available in every format.
    const std::string library = match["library"];
    const std::string address = match["address"];
    stack.push_back({fmt::format("{}+0x*{}", library.substr(library.rfind('/') + 1),
                                 boost::algorithm::erase_head_copy(address, -3)),
                     match["symbol"]});
  }
  // Remove the signal handler's frames, which precede the C library's signal trampoline.
  const auto trampoline =
      std::ranges::find_if(stack, [](const StackFrame& frame) { return frame.location.starts_with("libc."); });
  if (trampoline - stack.begin() <= 6 && stack.end() - trampoline > 3) stack.erase(stack.begin(), trampoline);
  return stack;
}

bool indicatesInternalError(const std::string& output) {
  return findAssertionMessage(output) || findFatalErrorMessage(output) || !parsePrintedStackTrace(output).empty();
}

bool indicatesOutOfMemory(const std::string& output) {
  static const boost::regex allocationFailure(
      R"((std::bad_alloc|LLVM ERROR: out of memory|memory allocation of \d+ bytes failed))");
  return findFirstLineMatch(filterLogLines(output), allocationFailure).has_value();
}

std::optional<int> parseReportedSignal(const std::string& output) {
  static const boost::regex exitCodePattern(R"(command failed with exit code (1[3-5]\d)\b)");
  static const boost::regex signalNamePattern(R"(unable to execute command: ([A-Za-z/ ]+))");
  const std::vector<std::string> lines = filterLogLines(output);
  if (const auto match = findFirstLineMatch(lines, exitCodePattern)) return std::stoi(*match) - 128;
  const auto match = findFirstLineMatch(lines, signalNamePattern);
  for (int signalNumber = 1; match && signalNumber < SIGSYS; ++signalNumber)
    if (*match == strsignal(signalNumber)) return signalNumber;
  return std::nullopt;
}

} // namespace clreduce
