#include "reducer/reduce/progress.h"

#include "common/descriptor.h"
#include "passes/frontend/language.h"
#include "passes/passes.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

namespace clreduce {
namespace {

constexpr std::string_view eraseLineSequence = "\r\033[K";

bool supportsStatusLine() {
  const char* terminalType = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminalType == nullptr || std::string_view(terminalType) != "dumb");
}

} // namespace

ProgressReporter::ProgressReporter(bool isQuiet) : isQuiet_(isQuiet), isTerminal_(supportsStatusLine()) {}

void ProgressReporter::showState(const State& state) {
  const double removedPercent = 100 - 100.0 * static_cast<double>(state.tokenCount) /
                                          static_cast<double>(std::max<size_t>(state.initialTokenCount, 1));
  showLine(fmt::format("{} tokens, {:.1f}% removed, {} compiles, {}, {:.1f} s{}", state.tokenCount,
                       std::max(removedPercent, 0.0), state.compileCount, state.activity, state.seconds,
                       state.slowJobDescription.empty() ? "" : "; " + state.slowJobDescription),
           state.seconds, state.tokenCount);
}

void ProgressReporter::showLine(std::string line, double elapsedSeconds, size_t progressValue) {
  const double pipeIntervalSeconds = progressValue != lastProgressValue_ ? 1 : 10;
  if (isQuiet_ || elapsedSeconds - lastUpdateSeconds_ < (isTerminal_ ? 0.05 : pipeIntervalSeconds)) return;
  lastUpdateSeconds_ = elapsedSeconds;
  lastProgressValue_ = progressValue;
  if (winsize window{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1)
    // Truncate the line, because a wrapped line cannot be erased.
    line.resize(std::min<size_t>(line.size(), window.ws_col - 1));
  writeAll(STDERR_FILENO, isTerminal_ ? std::string(eraseLineSequence) + line : line + "\n");
  isStatusLineVisible_ = isTerminal_;
}

void ProgressReporter::printNote(const std::string& text) {
  clearStatusLine();
  if (!isQuiet_) writeAll(STDERR_FILENO, text + "\n");
}

void ProgressReporter::printCandidateResult(const Candidate& candidate, CandidateStatus status) {
  constexpr size_t maxPrintedTokens = 80;
  std::map<std::string_view, int> editCountsByPass;
  for (const Opportunity& opportunity : candidate.opportunities)
    ++editCountsByPass[getAllPasses()[opportunity.edit.passIndex].name];
  constexpr std::array statusLabels{"lost", "kept", "late"};
  std::string line =
      fmt::format("{} {} tokens:", statusLabels.at(std::to_underlying(status)), candidate.testCase.countCodeTokens());
  for (const auto& [pass, count] : editCountsByPass) line += fmt::format(" {}*{}", pass, count);
  if (candidate.testCase.getLanguage().isSourceCode && candidate.testCase.countCodeTokens() <= maxPrintedTokens)
    line += "    " + joinStrings(splitString(candidate.testCase.getMainSource(), " \t\r\n"));
  printNote(line);
}

void ProgressReporter::clearStatusLine() {
  if (std::exchange(isStatusLineVisible_, false)) writeAll(STDERR_FILENO, eraseLineSequence);
}

} // namespace clreduce
