// Implements `clreduce recheck`, which tests saved results again, for example after a driver update. The tests run
// concurrently, and their outcomes are printed in the order of the results and the devices.
#include "reducer/cli/commands.h"
#include "reducer/cli/rechecker.h"
#include "reducer/input/resources.h"
#include "reducer/store/output_directory.h"
#include "reducer/store/template_renderer.h"

#include <expected>

namespace clreduce {

namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view junitTemplate =
#include "recheck.xml.inc"
    ;

/// Returns the result groups in `directory`, the output directory of a reduction, a fix or a batch.
std::vector<ResultGroup> findResultGroups(const fs::path& directory) {
  if (fs::exists(directory / "result.json")) {
    std::vector<ResultGroup> fixes;
    for (const fs::path& fixDirectory : SavedResult::load(directory).getFixDirectories())
      fixes.push_back({fixDirectory});
    return fixes.empty() ? std::vector<ResultGroup>{{directory}} : fixes;
  }
  if (!fs::exists(directory / "summary.json"))
    throw Error(ExitCode::UsageError, "{} contains no result. Specify the output directory of a batch or a reduction",
                directory.string());
  std::vector<ResultGroup> groups;
  const Json summary = readVersionedJson(directory / "summary.json");
  for (const Json& bug : summary.at("bugs")) {
    for (const Json& result : bug.at("results")) {
      std::map<std::string, ResultGroup> byDevice;
      for (const Json& input : result.at("inputs"))
        byDevice[input.at("device")].push_back(directory / input.at("folder").get<std::string>());
      for (const auto& [device, group] : byDevice) groups.push_back(group);
    }
    for (const Json& input : bug.at("unfinished"))
      if (input.contains("folder")) groups.push_back({directory / input["folder"].get<std::string>()});
  }
  return groups;
}

/// Returns a description of the kernels that still fail in `result`, or an empty string if none does.
std::string describeCurrentFailures(const RecheckResult& result) {
  const auto& [reduced, original, originalDirectory] = result;
  if (original.failure && reduced.failure) return "the original and the reduced kernel: " + *reduced.failure;
  if (original.failure)
    return fmt::format("the original ({}), {}: {}", originalDirectory.string(),
                       reduced.inconclusiveReason ? "while the reduced kernel is inconclusive"
                                                  : "though not the reduced kernel",
                       *original.failure);
  if (!reduced.failure) return "";
  const char* originalStatus =
      original.inconclusiveReason ? ", while the original is inconclusive" : ", though not the original";
  return fmt::format("the reduced kernel{}: {}", originalDirectory.empty() ? "" : originalStatus, *reduced.failure);
}

std::string formatRecheckLine(const RecheckResult& result, const std::string& directory,
                              const std::string& savedSignature) {
  return fmt::format("{:<12} {}: {}{}", result.isFixed() ? "fixed" : "still fails", directory,
                     result.isFixed() ? savedSignature : describeCurrentFailures(result),
                     result.originalDirectory.empty()
                         ? " (this older directory contains no original, so only the reduced kernel was tested)"
                         : "");
}

std::string formatRecheckTableRow(const RecheckResult& result, const std::string& deviceName) {
  const auto formatCell = [](const KernelRecheck& outcome) {
    if (outcome.failure) return "fails";
    return outcome.inconclusiveReason ? "inconclusive" : "passes";
  };
  return fmt::format("  {:<10} {:<10} {}", result.originalDirectory.empty() ? "not saved" : formatCell(result.original),
                     formatCell(result.reduced), deviceName);
}

/// The test of one result group on one device.
struct RecheckCase {
  std::string name; ///< The name of the result directory, or of the device in a table.
  /// The recheck result, or the error message if the check failed to run.
  std::expected<RecheckResult, std::string> outcome{};
};

/// Prints the test cases, as lines or as one table of devices for each group, and collects them for the JUnit report.
class RecheckReport {
public:
  explicit RecheckReport(bool isTable) : isTable_(isTable) {}

  /// Starts the group of test cases for the result in `directory`.
  void beginGroup(const fs::path& directory) {
    savedSignature_ = SavedResult::load(directory).getSignature();
    if (isTable_) fmt::print("{}: {}\n  original   reduced    device\n", directory.string(), savedSignature_);
  }

  void addCase(const RecheckCase& recheckCase) {
    const auto& [name, outcome] = recheckCase;
    if (outcome) {
      failingCount_ += static_cast<size_t>(!outcome->isFixed());
      fmt::print("{}\n",
                 isTable_ ? formatRecheckTableRow(*outcome, name) : formatRecheckLine(*outcome, name, savedSignature_));
    } else {
      ++uncheckedCount_;
      fmt::print("{:<12} {}: {}\n", "not checked", name, outcome.error());
    }
    std::fflush(stdout);
    testCases_.push_back({{"signature", savedSignature_},
                          {"name", name},
                          {"failure", outcome ? describeCurrentFailures(*outcome) : ""},
                          {"error", outcome ? "" : outcome.error()}});
  }

  std::string renderJunitXml() const {
    return renderTemplate(junitTemplate, {{"testCount", testCases_.size()},
                                          {"failureCount", failingCount_},
                                          {"errorCount", uncheckedCount_},
                                          {"testCases", testCases_}});
  }

  void printTotals() const {
    fmt::print("{} of {} fixed.\n", testCases_.size() - failingCount_ - uncheckedCount_, testCases_.size());
  }

  ExitCode getExitCode() const {
    if (failingCount_ > 0) return ExitCode::NotFailing; // `NotFailing` is exit code 1.
    return uncheckedCount_ > 0 ? ExitCode::OracleUnavailable : ExitCode::Success;
  }

private:
  bool isTable_;
  std::string savedSignature_; ///< The saved failure signature of the current group.
  Json testCases_ = Json::array();
  size_t failingCount_ = 0, uncheckedCount_ = 0;
};

} // namespace

ExitCode runRecheckCommand(const Settings& settings) {
  const std::vector<std::string> devices =
      settings.batch.devices.empty() ? std::vector<std::string>{""} : settings.batch.devices;
  const bool isTable = devices.size() > 1;
  const DeviceList deviceList = isTable ? DeviceList::discoverDevices(settings.createTarget(), devices) : DeviceList{};
  const std::vector<ResultGroup> groups = findResultGroups(settings.input);
  Scheduler scheduler(getSchedulerCapacity(settings));
  Rechecker rechecker(scheduler, settings);
  RecheckReport report(isTable);
  const auto runCase = [&](size_t caseIndex) {
    const ResultGroup& group = groups[caseIndex / devices.size()];
    const std::string& device = devices[caseIndex % devices.size()];
    RecheckCase recheckCase{group.front()};
    try {
      if (isTable)
        recheckCase.name =
            fmt::format("{}: {}", device, Compiler{{}, deviceList.findDevice(device).info}.getDescription());
      recheckCase.outcome = rechecker.recheckGroup(group, device);
    } catch (const Error& error) {
      recheckCase.outcome = std::unexpected(std::string(error.what()));
    }
    return recheckCase;
  };
  runInWindow(groups.size() * devices.size(), scheduler.getWorkerCount(), runCase,
              [&](size_t caseIndex, const RecheckCase& recheckCase) {
                if (caseIndex % devices.size() == 0) report.beginGroup(groups[caseIndex / devices.size()].front());
                report.addCase(recheckCase);
                return true;
              });
  if (settings.batch.junit.empty())
    OutputDirectory(settings.input, OutputDirectory::Purpose::Any).saveFile("recheck.xml", report.renderJunitXml());
  else
    writeFileAtomically(settings.batch.junit, report.renderJunitXml());
  report.printTotals();
  return report.getExitCode();
}

} // namespace clreduce
