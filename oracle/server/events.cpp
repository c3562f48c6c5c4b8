#include "oracle/server/events.h"

#include "common/descriptor.h"
#include "common/string_utils.h"

#include <boost/algorithm/string.hpp>
#include <boost/core/demangle.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace clreduce {
namespace {

/// Writes one formatted line to the event descriptor. Does not allocate, so a signal handler can call it.
template <class... Args> void emitEventLine(fmt::format_string<Args...> format, Args&&... args) {
  std::array<char, 8192> buffer;
  char* end = fmt::format_to_n(buffer.data(), buffer.size() - 1, format, std::forward<Args>(args)...).out;
  *end++ = '\n';
  writeAll(eventDescriptor, {buffer.data(), end});
}

std::atomic<Stage> currentStage = Stage::Build;

int parseIntegerField(const std::string& field) { return static_cast<int>(std::strtol(field.c_str(), nullptr, 10)); }

} // namespace

void emitDevice(const DeviceInfo& device) {
  emitEventLine("device\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{:d}", device.platformIndex, device.deviceIndex,
                device.platform, device.platformVersion, device.name, device.type, device.driverVersion,
                device.languageVersion, device.extensions, device.loader, device.library, device.supportsSpirv);
  for (const auto& [library, id] : device.buildIds) emitEventLine("library\t{}\t{}", library, id);
}

void emitStage(Stage stage) {
  currentStage = stage;
  emitEventLine("stage\t{}", getStageName(stage));
}
Stage getCurrentStage() { return currentStage; }
void emitExecutionFailure(double seconds) { emitEventLine("execution-failed\t{}", static_cast<int>(seconds * 1000)); }
void emitApiError(int openClError) { emitEventLine("refused\t{}", openClError); }
void emitSuccess() { emitEventLine("success"); }
void emitReady() { emitEventLine("ready"); }

void emitStackStart(int signal) { emitEventLine("stack\t{}", signal); }
void emitStackFrame(std::string_view library, uintptr_t offset, std::string_view symbol) {
  emitEventLine("frame\t{}+{:#x}\t{}", library, offset, symbol);
}
void emitAllocationFailure() { emitEventLine("no-memory"); }

JobEvents JobEvents::parse(std::string_view lines) {
  JobEvents events;
  StackTrace* stack = nullptr;
  for (const std::string& eventLine : splitString(lines, "\n")) {
    std::vector<std::string> fields;
    boost::split(fields, eventLine, [](char character) { return character == '\t'; });
    fields.resize(13);
    const auto* stage = std::ranges::find(stageNames, fields[1]);
    if (fields[0] == "device")
      events.devices.push_back({static_cast<unsigned>(parseIntegerField(fields[1])),
                                static_cast<unsigned>(parseIntegerField(fields[2])),
                                fields[3],
                                fields[4],
                                fields[5],
                                fields[6],
                                fields[7],
                                fields[8],
                                fields[9],
                                fields[10],
                                fields[11],
                                {},
                                fields[12] == "1"});
    else if (fields[0] == "library" && !events.devices.empty())
      events.devices.back().buildIds[fields[1]] = fields[2];
    else if (fields[0] == "stage" && stage != stageNames.end())
      events.stage = static_cast<Stage>(stage - stageNames.begin());
    else if (fields[0] == "refused")
      events.apiError = parseIntegerField(fields[1]);
    else if (fields[0] == "execution-failed")
      events.executionFailureSeconds = parseIntegerField(fields[1]) / 1000.0;
    else if (fields[0] == "success")
      events.hasSucceeded = true;
    else if (fields[0] == "no-memory")
      events.hasAllocationFailure = true;
    else if (fields[0] == "stack" && parseIntegerField(fields[1]) == noSignal &&
             (events.hasSucceeded || events.apiError))
      stack = nullptr; // the job already completed, because an earlier sample interrupted the driver's sleep
    else if (fields[0] == "stack")
      stack = parseIntegerField(fields[1]) == noSignal ? &events.stackSamples.emplace_back()
                                                       : &events.crashStacks[parseIntegerField(fields[1])];
    else if (fields[0] == "frame" && stack != nullptr)
      stack->push_back({fields[1], boost::core::demangle(fields[2].c_str())});
  }
  return events;
}

} // namespace clreduce
