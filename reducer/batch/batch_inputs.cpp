#include "reducer/batch/batch_inputs.h"

#include "common/digest.h"
#include "common/error.h"
#include "oracle/client/devices.h"
#include "oracle/includes.h"
#include "passes/frontend/included_headers.h"
#include "reducer/input/captured.h"

#include <boost/regex.hpp>

namespace clreduce {

namespace {

/// Appends the inputs at or below `path` to `inputs`. `isExplicit` is true if the command line names `path`.
void collectBatchInputs(const fs::path& path, bool isExplicit, std::vector<fs::path>& inputs) {
  std::error_code readError;
  if (isCapture(path) && !fs::exists(path / CapturedProgram::fileName)) {
    std::ranges::copy(listCapturedPrograms(path), std::back_inserter(inputs));
  } else if (fs::is_directory(path, readError) && !isCapture(path)) {
    const bool isOutput = fs::exists(path / "state/files", readError);
    if (!isExplicit && (isOutput || fs::is_symlink(path))) return;
    for (const fs::path& child : std::set<fs::path>(fs::directory_iterator(path, readError), {}))
      collectBatchInputs(child, false, inputs);
    if (readError) inputs.push_back(path);
  } else if (isExplicit || isCapture(path) ||
             std::set<std::string>{".cl", ".clcpp", ".ocl", ".sim", ".spv"}.contains(getLowercaseExtension(path))) {
    inputs.push_back(path);
  }
}

/// Returns the total size of the arguments of `launch`, without generating their data.
uint64_t estimateLaunchBytes(const InputLaunch& launch) {
  static const boost::regex sizePattern(R"(<[^>]*\bsize\s*=\s*(\d{1,12}))", boost::regex::icase);
  uint64_t totalBytes = 0;
  for (const auto& argument : launch.arguments) {
    if (const auto* parsedArgument = std::get_if<Argument>(&argument))
      totalBytes += parsedArgument->size;
    else if (boost::smatch match; boost::regex_search(std::get<std::string>(argument), match, sizePattern))
      totalBytes += std::stoull(match.str(1));
  }
  return totalBytes;
}

} // namespace

std::string getInputText(const Input& input, const fs::path& path) {
  return input.testCase.getText() + (getLowercaseExtension(path) == ".sim" ? readFile(path) : "");
}

ScannedInput scanInput(Settings settings, FrontendClient& frontend) {
  ScannedInput scanned{.files = {settings.input}};
  try {
    const Input input = readInput(settings);
    const TestCase& testCase = input.testCase;
    scanned.files.merge(collectInputFiles(settings, input));
    scanned.properties = {.sourceBytes = testCase.getText().size(),
                          .launchBytes = input.launch ? estimateLaunchBytes(*input.launch) : 0,
                          .runsKernels = settings.lastStage == Stage::Run};
    auto headers = findIncludedFiles({testCase.getMainSource()}, testCase.getOptions(), ".");
    if (hasComputedIncludes(testCase))
      if (const auto paths = frontend.sendRequest(testCase, IncludedPathsRequest{}))
        for (const std::string& path : *paths) headers.try_emplace(path, readFileOrEmpty(path));
    scanned.content = getInputText(input, settings.input);
    for (const auto& [path, header] : headers) {
      scanned.content += computeDigest(header);
      scanned.properties.sourceBytes += header.size();
    }
  } catch (const std::exception& error) {
    scanned.properties.readError = error.what();
  }
  return scanned;
}

std::vector<fs::path> findBatchInputs(const std::vector<fs::path>& paths) {
  std::vector<fs::path> inputs;
  for (const fs::path& path : paths) collectBatchInputs(path, true, inputs);
  if (inputs.empty())
    throw Error(ExitCode::UsageError,
                "no input was found: no .cl, .clcpp, .ocl, .sim or .spv file and no capture. Specify "
                "files with other extensions individually");
  return inputs;
}

std::vector<std::vector<std::string>> groupDevicesByModel(const Settings& settings) {
  const std::vector<std::string>& names = settings.batch.devices;
  if (names.empty()) return {{""}};
  const auto deviceList = names.size() > 1 && !settings.batch.slurm
                              ? std::optional(DeviceList::discoverDevices(settings.createTarget(), names))
                              : std::nullopt;
  std::map<std::string, std::vector<std::string>> models;
  for (const std::string& name : names)
    models[deviceList ? deviceList->findDevice(name).info.getFullName() + deviceList->findDevice(name).info.library
                      : name]
        .push_back(name);
  std::vector<std::vector<std::string>> groups;
  for (const auto& [model, group] : models) groups.push_back(group);
  return groups;
}

} // namespace clreduce
