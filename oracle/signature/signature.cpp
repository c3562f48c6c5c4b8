#include "oracle/signature/signature.h"

#include "common/string_utils.h"
#include "oracle/signature/log.h"
#include "oracle/signature/normalization.h"

#include <boost/regex.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

namespace clreduce {
namespace {

/// The number of stack frames in a signature. More frames split one bug by its callers; fewer frames merge different
/// bugs that crash in the same function.
constexpr size_t signatureFrameCount = 2;

/// Returns the frame locations of `stack`, excluding system libraries, the ICD loader and clreduce itself.
std::vector<std::string> getCompilerFrameLocations(const StackTrace& stack) {
  static const boost::regex systemLibrary(
      R"(^(?:libc|libpthread|libstdc\+\+|libgcc_s|libOpenCL|linux-vdso)[.-]|^clreduce)"
      R"(|^(?i:ntdll|kernel32|kernelbase|msvcrt|ucrtbase|opencl)\.(?i:dll))");
  std::vector<std::string> locations;
  for (const StackFrame& frame : stack)
    if (!boost::regex_search(frame.location, systemLibrary)) locations.push_back(frame.location);
  return locations;
}

/// Returns true if `stack` belongs to a thread that the driver created. Such a stack starts in the C library and passes
/// through the oracle's thread wrapper.
bool isDriverThread(const StackTrace& stack) {
  return stack.back().location.starts_with("libc.") && std::ranges::any_of(stack, [](const StackFrame& frame) {
           return frame.location.starts_with("clreduce-oracle");
         });
}

/// Returns the part of the signature that is derived from the stack trace of `result`, or an empty string.
std::string describeStack(const ExecutionResult& result) {
  std::vector<std::string> locations = getCompilerFrameLocations(result.stack);
  // JIT-compiled kernel code has no stable location, and its memory corruption may leave no stack trace at all.
  if (result.stage == Stage::Run && !locations.empty() && !locations.front().starts_with("lib")) return "";
  if (locations.empty()) return "";
  // A stack overflow can occur in any frame of the cycle, so use the frames that repeat most.
  if (result.stack.size() >= maxStackDepth) {
    std::map<std::string, size_t> counts;
    for (const std::string& location : locations) ++counts[location];
    const size_t maxCount =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->second;
    return "recursion in " +
           std::ranges::find_if(counts, [&](const auto& entry) { return entry.second * 2 > maxCount; })->first;
  }
  // During a hang the innermost frames keep changing, so only the outermost frames distinguish hangs.
  const bool isHang = result.kind == OutcomeKind::Hang;
  if (isHang) std::ranges::reverse(locations);
  // The thread's entry function and job loop, which are common to all its hangs.
  constexpr size_t threadLoopFrameCount = 2;
  const size_t frameCount = signatureFrameCount + (isHang && isDriverThread(result.stack) ? threadLoopFrameCount : 0);
  locations.resize(std::min(locations.size(), frameCount));
  return joinStrings(locations, isHang ? " > " : " < ");
}

/// Returns the components of the signature that follow the kind and the stage. Some may be empty.
std::vector<std::string> getSignatureComponents(const ExecutionResult& result, std::string_view source) {
  const std::string& output = result.output;
  if (result.kind == OutcomeKind::Hang) return {findInnermostLlvmPass(output).value_or(describeStack(result))};
  if (!isFatalSignal(result.kind) && result.kind != OutcomeKind::Exit && result.kind != OutcomeKind::Error) return {};
  std::vector<std::string> components;
  if (result.kind == OutcomeKind::Exit) components.push_back(fmt::format("status {}", result.code));
  if (result.kind == OutcomeKind::Crash) components.emplace_back(strsignal(result.code));
  if (result.kind == OutcomeKind::Error && result.code < 0) components.push_back(getOpenClErrorName(result.code));
  const std::string stack = describeStack(result);
  if (const auto assertion = findAssertionMessage(output)) {
    components.push_back(*assertion);
  } else if (const auto fatal = findFatalErrorMessage(output)) {
    components.push_back(normalizeMessage(*fatal, source));
    // A compiler that catches its own crashes prints the same message for all of them, so add the stack.
    if (fatal->contains("Internal Compiler Error")) components.push_back(stack);
  } else if (const auto pass = findInnermostLlvmPass(output); pass || !stack.empty()) {
    components.insert(components.end(), {pass.value_or(""), stack});
  } else if (result.stage != Stage::Run || !isFatalSignal(result.kind)) {
    components.push_back(normalizeMessage(findErrorMessage(output), source));
  }
  return components;
}

} // namespace

std::string computeSignature(const ExecutionResult& result, std::string_view source) {
  if (!result.isFailure()) return "";
  std::vector<std::string> components = getSignatureComponents(result, source);
  std::erase(components, "");
  return fmt::format("{} in {}{}{}", getKindName(result.kind), getStageName(result.stage),
                     components.empty() ? "" : ": ", joinStrings(components, ", "));
}

bool areSignaturesEquivalent(const std::string& first, const std::string& second) {
  static const boost::regex compileOrLinkStage(
      R"(\A(\w+ in )(?:compile|link)\b|(CL_)(?:COMPILE|LINK)(?=_PROGRAM_FAILURE))");
  const auto normalizeStage = [](const std::string& signature) {
    return boost::regex_replace(signature, compileOrLinkStage, "(?1$1build:$2BUILD)", boost::format_all);
  };
  return normalizeStage(first) == normalizeStage(second);
}

std::string getOpenClErrorName(int code) {
  // The names from cl.h. `failureNames` counts down from -1, and `invalidNames` from -30.
  static const std::vector<std::string> failureNames = splitString(
      "DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_RESOURCES "
      "OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP IMAGE_FORMAT_MISMATCH "
      "IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE MISALIGNED_SUB_BUFFER_OFFSET "
      "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST COMPILE_PROGRAM_FAILURE LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE "
      "DEVICE_PARTITION_FAILED KERNEL_ARG_INFO_NOT_AVAILABLE",
      " ");
  static const std::vector<std::string> invalidNames = splitString(
      "VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE HOST_PTR MEM_OBJECT "
      "IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM PROGRAM_EXECUTABLE KERNEL_NAME "
      "KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE KERNEL_ARGS WORK_DIMENSION WORK_GROUP_SIZE WORK_ITEM_SIZE "
      "GLOBAL_OFFSET EVENT_WAIT_LIST EVENT OPERATION GL_OBJECT BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY "
      "IMAGE_DESCRIPTOR COMPILER_OPTIONS LINKER_OPTIONS DEVICE_PARTITION_COUNT PIPE_SIZE DEVICE_QUEUE SPEC_ID",
      " ");
  if (const auto index = static_cast<size_t>(-1L - code); index < failureNames.size())
    return "CL_" + failureNames[index];
  if (const auto index = static_cast<size_t>(-30L - code); index < invalidNames.size())
    return "CL_INVALID_" + invalidNames[index];
  return fmt::format("OpenCL error {}", code);
}

} // namespace clreduce
