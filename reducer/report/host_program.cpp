// Generates repro.c, the reproducer for an OpenCL driver, from templates/repro.c.in.
#include "common/shared_buffers.h"
#include "oracle/images.h"
#include "reducer/interestingness/output_scalars.h"
#include "reducer/report/reproducer.h"
#include "reducer/store/template_renderer.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace clreduce {

namespace {

constexpr std::string_view reproducerTemplate =
#include "repro.c.inc"
    ;

/// Returns `text` as a C string literal, with one source line per line of `text`. Question marks are escaped to prevent
/// trigraphs.
std::string formatCStringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char& character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (character == '\n')
      literal += &character == &text.back() ? "\\n" : "\\n\"\n    \"";
    else if (character == '"' || character == '\\' || character == '?')
      literal += {'\\', character};
    else
      literal += code < ' ' || code > '~' ? fmt::format("\\{:03o}", code) : std::string(1, character);
  }
  return literal + '"';
}

/// Returns the C definition of the array `name` with element type `type` and contents `bytes`. Trailing zeros are
/// omitted, because C zero-initializes the remaining elements.
std::string formatCArray(const std::string& name, Scalar type, std::string_view bytes) {
  const auto formatElements = [&]<class Number>(Number) {
    std::vector<std::string> literals;
    for (size_t offset = 0; offset == 0 || offset < bytes.find_last_not_of('\0') + 1; offset += sizeof(Number)) {
      const auto number = decodeNumber<Number>(bytes, offset);
      if (!std::isfinite(number)) return std::vector<std::string>{};
      const char* suffix = std::is_same_v<Number, uint64_t> ? "u" : "";
      literals.push_back((literals.size() % 16 == 15 ? "\n    " : "") +
                         (std::is_floating_point_v<Number> ? fmt::format("{:#}", static_cast<double>(number))
                                                           : fmt::to_string(number) + suffix));
    }
    return literals;
  };
  if (bytes.size() % getScalarSize(type) != 0) type = Scalar::UChar;
  std::vector<std::string> literals = dispatchOnHostType(type, formatElements);
  if (literals.empty())
    literals = dispatchOnHostType(type = Scalar::UInt, formatElements); // C has no literal for a NaN.
  return fmt::format("  static cl_{} {}[{}] = {{{}}};\n", clreduce::getScalarName(type), name,
                     bytes.size() / getScalarSize(type), joinStrings(literals, ", "));
}

/// Returns C statements that create `argument` and pass it as the kernel argument at `argumentIndex`.
std::string generateArgumentSetup(size_t argumentIndex, const Parameter& parameter, const Argument& argument) {
  using enum Parameter::Kind;
  const std::string setArgumentPrefix =
      fmt::format("  if (status == CL_SUCCESS) status = clSetKernelArg(kernel, {}, ", argumentIndex);
  if (parameter.kind == Local) return fmt::format("{}{}, NULL);\n", setArgumentPrefix, argument.size);
  if (argument.size == 0) return setArgumentPrefix + "sizeof(cl_mem), NULL);\n";
  const std::string arrayName = fmt::format("data{}", argumentIndex);
  const std::string objectName = fmt::format("object{}", argumentIndex);
  std::string text = parameter.kind == Sampler ? "" : formatCArray(arrayName, argument.type, argument.bytes);
  // The array of a shared buffer is used only to read a result.
  if (argument.sharedBufferId != 0) text += fmt::format("  (void){};\n", arrayName);
  if (parameter.kind == Value) return text + fmt::format("{0}sizeof {1}, {1});\n", setArgumentPrefix, arrayName);
  if (parameter.kind == Sampler) {
    const SamplerModes modes = SamplerModes::fromBits(decodeNumber<uint32_t>(argument.bytes, 0));
    text += fmt::format("  cl_sampler {} = clCreateSampler(context, {}, {:#x}, {:#x}, &status);\n", objectName,
                        modes.normalized, modes.addressing, modes.filter);
  } else if (parameter.kind == Image) {
    const ImageShape shape = ImageShape::fromArgument(parameter, argument);
    text += fmt::format("  const cl_image_format format{0} = {{{1:#x}, {2:#x}}};\n"
                        "  const cl_image_desc shape{0} = {{.image_type = {3:#x}, .image_width = {4}, .image_height = "
                        "{5}, .image_depth = {6}, .image_array_size = {7}}};\n"
                        "  cl_mem object{0} = clCreateImage(context, {8} | CL_MEM_COPY_HOST_PTR, &format{0}, "
                        "&shape{0}, data{0}, &status);\n",
                        argumentIndex, argument.channelOrder, argument.channelType, shape.type, shape.width,
                        shape.height, shape.depth, shape.layers, getImageAccessFlags(parameter));
  } else if (argument.sharedBufferId != 0 && argument.sharedOffset == 0) {
    text += fmt::format("  cl_mem {} = shared{};\n", objectName, argument.sharedBufferId);
  } else if (argument.sharedBufferId != 0) {
    text += fmt::format("  cl_mem {0} = clCreateSubBuffer(shared{1}, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, "
                        "&(cl_buffer_region){{{2}, sizeof shared_data{1} - {2}}}, &status);\n",
                        objectName, argument.sharedBufferId, argument.sharedOffset);
  } else {
    text += fmt::format(
        "  cl_mem {0} = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof {1}, {1}, &status);\n",
        objectName, arrayName);
  }
  return text + fmt::format("{0}sizeof {1}, &{1});\n", setArgumentPrefix, objectName);
}

/// Returns C statements that read back the argument at `argumentIndex` and compare it with `expected`. `tolerances` has
/// one element per scalar, and an infinite tolerance excludes that scalar from the comparison.
std::string generateOutputComparison(size_t argumentIndex, const Parameter& parameter, const Argument& argument,
                                     std::string_view expected, const std::vector<double>& tolerances) {
  std::string text = formatCArray(fmt::format("expected{}", argumentIndex), argument.type, expected);
  if (parameter.kind == Parameter::Kind::Image)
    text += fmt::format("  clEnqueueReadImage(queue, object{0}, CL_TRUE, (size_t[3]){{0}}, (size_t[3]){{{1}}}, 0, 0, "
                        "data{0}, 0, NULL, NULL);\n",
                        argumentIndex, fmt::join(argument.extent, ", "));
  else
    text +=
        fmt::format("  clEnqueueReadBuffer(queue, object{0}, CL_TRUE, 0, sizeof data{0}, data{0}, 0, NULL, NULL);\n",
                    argumentIndex);
  const auto [fields, stride] = getElementLayout(parameter, argument);
  std::vector<std::vector<std::string>> fieldTolerances(fields.size());
  forEachOutputScalar(parameter, argument, [&](const OutputScalar& number) {
    const double tolerance = tolerances[number.index];
    fieldTolerances[number.fieldIndex].push_back(std::isinf(tolerance) ? "UNSPECIFIED"
                                                                       : fmt::format("{:.3g}", 1.01 * tolerance));
  });
  for (size_t fieldIndex = 0; fieldIndex < fields.size(); ++fieldIndex) {
    const Parameter::Field& field = fields[fieldIndex];
    if (fieldTolerances[fieldIndex].empty()) continue;
    while (fieldTolerances[fieldIndex].size() > 1 &&
           fieldTolerances[fieldIndex].back() == fieldTolerances[fieldIndex].end()[-2])
      fieldTolerances[fieldIndex].pop_back();
    std::string conversionAndFormat =
        field.type == Scalar::ULong ? R"((unsigned long long), "%llu")" : R"((long long), "%lld")";
    if (field.type >= Scalar::Float)
      conversionAndFormat = field.type == Scalar::Half ? R"(HALF_TO_DOUBLE, "%.5g")" : R"((double), "%.9g")";
    text += fmt::format("  COMPARE({0}, data{1}, expected{1}, {2}, {3}, {4}, cl_{5}, {6}, {7})\n",
                        formatCStringLiteral(parameter.name), argumentIndex, stride, field.offset, field.count,
                        getScalarName(field.type), conversionAndFormat, joinStrings(fieldTolerances[fieldIndex], ", "));
  }
  return text;
}

/// Returns the template variables for the code that runs `launch` and, if `failure` is a wrong result, compares the
/// results.
nlohmann::json getLaunchVariables(const Launch& launch, const ExecutionResult& failure) {
  const bool comparesValues = failure.differential.mismatch == DifferentialTestDetails::Mismatch::Values;
  const bool comparesPrintfOutput = failure.differential.mismatch == DifferentialTestDetails::Mismatch::PrintfOutput;
  // Partial lines from different printf calls may interleave, so lines are compared only if the character counts are
  // equal.
  const bool comparesLines =
      comparesPrintfOutput && std::ranges::is_permutation(failure.differential.expectedOutputs.printfOutput,
                                                          failure.launchOutputs.printfOutput);
  std::string arguments;
  for (const auto& [id, bytes] : assembleSharedBuffers(launch.arguments))
    arguments += formatCArray(fmt::format("shared_data{}", id), Scalar::UInt, bytes) +
                 fmt::format("  cl_mem shared{0} = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, "
                             "sizeof shared_data{0}, shared_data{0}, &status);\n",
                             id);
  std::string comparisons;
  for (size_t argumentIndex = 0; argumentIndex < launch.arguments.size(); ++argumentIndex) {
    arguments +=
        generateArgumentSetup(argumentIndex, launch.kernel.parameters[argumentIndex], launch.arguments[argumentIndex]);
    if (comparesValues && !failure.differential.tolerances[argumentIndex].empty())
      comparisons += generateOutputComparison(
          argumentIndex, launch.kernel.parameters[argumentIndex], launch.arguments[argumentIndex],
          failure.differential.expectedOutputs.outputs[argumentIndex], failure.differential.tolerances[argumentIndex]);
  }
  const auto formatRange = [](const Range& range) { return fmt::format("{{{}}}", fmt::join(range, ", ")); };
  return {{"kernel", formatCStringLiteral(launch.kernel.name)},
          {"arguments", arguments},
          {"global", formatRange(launch.geometry.global)},
          {"local", formatRange(launch.geometry.local)},
          {"offset", formatRange(launch.geometry.offset)},
          {"dimensions", std::to_string(launch.geometry.getDimensionCount())},
          {"isWrongResult", failure.kind == OutcomeKind::WrongResult},
          {"comparesValues", comparesValues},
          {"comparisons", comparisons},
          {"comparesPrintfOutput", comparesPrintfOutput},
          {"expectedPrintfOutput", formatCStringLiteral(failure.differential.expectedOutputs.printfOutput)},
          {"comparesLines", comparesLines ? "1" : "0"}};
}

/// Returns the template variables for the code that creates and builds the program of `job`.
nlohmann::json getBuildVariables(const Job& job) {
  const bool isModule = isSpirv(job.source);
  std::string sources = "    " + (isModule ? "(const char *)module" : formatCStringLiteral(job.source)) + ",\n";
  for (const std::string& linkedSource : job.linkedSources)
    sources += "    " + formatCStringLiteral(linkedSource) + ",\n";
  nlohmann::json headers = nlohmann::json::array();
  for (const SourceFile& header : job.headers)
    headers.push_back({{"name", formatCStringLiteral(header.name)}, {"text", formatCStringLiteral(header.text)}});
  const char* sourcePointer = job.linkOptions ? "&sources[count]" : "sources";
  return {{"version", isModule ? "210" : "120"},
          {"isModule", isModule},
          {"module", isModule ? formatCArray("module", Scalar::UInt, job.source).substr(2) : ""},
          {"sources", sources},
          {"hasHeaders", !job.headers.empty()},
          {"headers", headers},
          {"options", formatCStringLiteral(joinStrings(job.options))},
          {"linkOptions", formatCStringLiteral(job.linkOptions.value_or(""))},
          {"createProgram",
           isModule ? fmt::format("create_program_from_spirv({})", sourcePointer)
                    : fmt::format("clCreateProgramWithSource(context, 1, {}, NULL, &status)", sourcePointer)}};
}

} // namespace

Reproducer generateHostProgram(const Job& job, const DeviceInfo& device, const ExecutionResult& failure) {
  const auto formatStatus = [](HostProgramStatus status) { return std::to_string(std::to_underlying(status)); };
  nlohmann::json variables{
      {"platform", formatCStringLiteral(device.platform)},
      {"device", formatCStringLiteral(device.name)},
      {"reportedError", failure.kind == OutcomeKind::Error ? std::to_string(failure.code) : "CL_SUCCESS"},
      {"wrongResultStatus", formatStatus(HostProgramStatus::WrongResult)},
      {"reportedErrorStatus", formatStatus(HostProgramStatus::ReportedError)},
      {"otherErrorStatus", formatStatus(HostProgramStatus::OtherError)}};
  variables.update(getBuildVariables(job));
  for (const Stage stage : job.getStages()) variables[std::string(getStageName(stage))] = true;
  if (job.launch) variables.update(getLaunchVariables(*job.launch, failure));
  return {Reproducer::Kind::HostProgram, {"repro.c", renderTemplate(reproducerTemplate, variables)}};
}

} // namespace clreduce
