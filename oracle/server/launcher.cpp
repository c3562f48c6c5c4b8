#include "oracle/server/launcher.h"

#include "common/clock.h"
#include "common/encoding.h"
#include "common/files.h"
#include "common/shared_buffers.h"
#include "oracle/images.h"
#include "oracle/server/events.h"

namespace clreduce {

namespace {

constexpr const char* outputsFileName = ".outputs";

cl::Memory createImage(const cl::Context& context, const Parameter& parameter, const Argument& argument) {
  const cl_image_format format{argument.channelOrder, argument.channelType};
  const ImageShape shape = ImageShape::fromArgument(parameter, argument);
  cl_image_desc description{};
  description.image_type = shape.type;
  description.image_width = shape.width;
  description.image_height = shape.height;
  description.image_depth = shape.depth;
  description.image_array_size = shape.layers;
  cl_int status = CL_SUCCESS;
  const cl::Memory image(clCreateImage(context(), getImageAccessFlags(parameter) | CL_MEM_COPY_HOST_PTR, &format,
                                       &description, const_cast<char*>(argument.bytes.data()), &status),
                         false);
  if (status != CL_SUCCESS) throw cl::Error(status, "clCreateImage");
  return image;
}

cl::Buffer createBuffer(const cl::Context& context, const std::string& bytes) {
  return {context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes.size(), const_cast<char*>(bytes.data())};
}

/// Returns a buffer that aliases `parent` from `offset` to its end. It is not shorter, because Oclgrind checks only the
/// bounds of `parent`.
cl::Buffer createBufferAlias(cl::Buffer& parent, size_t offset) {
  if (offset == 0) return parent;
  const cl_buffer_region region{offset, parent.getInfo<CL_MEM_SIZE>() - offset};
  return parent.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

/// Blocks until `queue` is empty. Emits an event and throws cl::Error if `launchEvent` reports an execution failure.
void waitForLaunch(const cl::CommandQueue& queue, const cl::Event& launchEvent) {
  const double startTime = getMonotonicSeconds();
  try {
    queue.finish();
    if (const cl_int status = launchEvent.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(); status < 0)
      throw cl::Error(status, "the launch");
  } catch (const cl::Error&) {
    emitExecutionFailure(getMonotonicSeconds() - startTime);
    throw;
  }
}

cl::NDRange convertToNdRange(const Range& sizes, unsigned dimensionCount) {
  if (sizes == Range{}) return cl::NullRange;
  if (dimensionCount == 1) return {sizes[0]};
  return dimensionCount == 2 ? cl::NDRange(sizes[0], sizes[1]) : cl::NDRange(sizes[0], sizes[1], sizes[2]);
}

} // namespace

std::vector<std::string> launchKernel(const Launch& launch, const cl::Program& program, const cl::Context& context,
                                      const cl::Device& device) {
  using enum Parameter::Kind;
  cl::Kernel kernel(program, launch.kernel.name.c_str());
  const cl::CommandQueue queue(context, device);
  const std::vector<Argument>& arguments = launch.arguments;
  std::map<uint32_t, cl::Buffer> sharedBuffers;
  for (const auto& [id, bytes] : assembleSharedBuffers(arguments)) sharedBuffers[id] = createBuffer(context, bytes);
  std::vector<cl::Memory> memoryObjects(arguments.size());
  std::vector<cl::Sampler> samplers;
  for (cl_uint index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = launch.kernel.parameters[index];
    const Argument& argument = arguments[index];
    if (parameter.kind == Image) memoryObjects[index] = createImage(context, parameter, argument);
    if (parameter.kind == Buffer && argument.size > 0)
      memoryObjects[index] = argument.sharedBufferId != 0
                                 ? createBufferAlias(sharedBuffers.at(argument.sharedBufferId), argument.sharedOffset)
                                 : createBuffer(context, argument.bytes);
    if (parameter.kind == Sampler) {
      const SamplerModes modes = SamplerModes::fromBits(decodeNumber<uint32_t>(argument.bytes, 0));
      kernel.setArg(index, samplers.emplace_back(context, modes.normalized, modes.addressing, modes.filter));
    } else if (parameter.kind == Image || parameter.kind == Buffer) {
      kernel.setArg(index, memoryObjects[index]);
    } else {
      kernel.setArg(index, argument.size, parameter.kind == Local ? nullptr : argument.bytes.data());
    }
  }
  const unsigned dimensionCount = launch.geometry.getDimensionCount();
  cl::Event launchEvent;
  queue.enqueueNDRangeKernel(kernel, convertToNdRange(launch.geometry.offset, dimensionCount),
                             convertToNdRange(launch.geometry.global, dimensionCount),
                             convertToNdRange(launch.geometry.local, dimensionCount), nullptr, &launchEvent);
  waitForLaunch(queue, launchEvent);

  std::vector<std::string> outputs(arguments.size());
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Parameter& parameter = launch.kernel.parameters[index];
    if (!parameter.isOutput || arguments[index].size == 0) continue;
    std::string& bytes = outputs[index] = arguments[index].bytes;
    const std::array<size_t, 3> origin{};
    const cl_int status =
        parameter.kind == Image
            ? clEnqueueReadImage(queue(), memoryObjects[index](), CL_TRUE, origin.data(),
                                 arguments[index].extent.data(), 0, 0, bytes.data(), 0, nullptr, nullptr)
            : clEnqueueReadBuffer(queue(), memoryObjects[index](), CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr,
                                  nullptr);
    if (status != CL_SUCCESS) throw cl::Error(status, "reading a result");
    memoryObjects[index] = cl::Memory();
  }
  return outputs;
}

void saveOutputs(const std::vector<std::string>& outputs) { writeFile(outputsFileName, encode(outputs)); }
std::vector<std::string> loadOutputs() {
  return decode<std::vector<std::string>>(readFileOrEmpty(outputsFileName)).value_or(std::vector<std::string>{});
}

} // namespace clreduce
