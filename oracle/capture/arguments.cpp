#include "oracle/capture/arguments.h"

#include "oracle/images.h"

#include <set>
#include <utility>

namespace clreduce::layer {

namespace {

/// The size and value that were passed to clSetKernelArg.
struct RawArgument {
  size_t size = 0;
  std::string bytes; ///< The argument value. Empty for local memory or a null pointer.
};

/// The tracked OpenCL objects. This state is never destroyed, since applications call OpenCL from destructors.
struct TrackedObjects {
  std::set<void*> memoryObjects, samplers;
  std::map<cl_kernel, std::map<cl_uint, RawArgument>> arguments;
};

TrackedObjects& getTrackedObjects() {
  static TrackedObjects& instance = *new TrackedObjects;
  return instance;
}

/// Wraps the object constructor `Function`, and adds each handle that it returns to `HandleSet`. The bytes of an
/// argument do not show whether it is a handle, so handles are recorded at creation.
template <auto Function, auto HandleSet> struct CreationHook;
template <class Handle, class... Args, Handle (*cl_icd_dispatch::*Function)(Args...), auto HandleSet>
struct CreationHook<Function, HandleSet> {
  static Handle createTrackedObject(Args... args) {
    Handle handle = (getNextDispatch().*Function)(args...);
    runWithStateLock([&] {
      getTrackedObjects().memoryObjects.erase(handle);
      getTrackedObjects().samplers.erase(handle);
      if (handle != nullptr) (getTrackedObjects().*HandleSet).insert(handle);
    });
    return handle;
  }
};

template <auto HandleSet, auto... Functions> void addCreationHooks(cl_icd_dispatch& table) {
  ((table.*Functions = CreationHook<Functions, HandleSet>::createTrackedObject), ...);
}

bool isBuffer(cl_mem memory) {
  return queryValue<cl_mem_object_type>(getNextDispatch().clGetMemObjectInfo, memory, CL_MEM_TYPE) ==
         CL_MEM_OBJECT_BUFFER;
}

Argument describeMemory(cl_mem memory) {
  Argument argument{.size = queryValue<size_t>(getNextDispatch().clGetMemObjectInfo, memory, CL_MEM_SIZE),
                    .extent = {1, 1, 1}};
  if (isBuffer(memory)) return argument;
  const auto format = queryValue<cl_image_format>(getNextDispatch().clGetImageInfo, memory, CL_IMAGE_FORMAT);
  argument.channelOrder = format.image_channel_order;
  argument.channelType = format.image_channel_data_type;
  size_t dimension = 0;
  for (const cl_uint parameterName : {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE})
    if (const auto length = queryValue<size_t>(getNextDispatch().clGetImageInfo, memory, parameterName);
        length > 0 && dimension < 3)
      argument.extent[dimension++] = length;
  argument.size = computeVolume(argument.extent) *
                  queryValue<size_t>(getNextDispatch().clGetImageInfo, memory, CL_IMAGE_ELEMENT_SIZE);
  return argument;
}

/// Assigns one `sharedBufferId` to each set of `arguments` that overlap in one buffer.
void markSharedBuffers(std::vector<KernelArgument>& arguments) {
  std::map<cl_mem, std::multimap<size_t, Argument*>> regionsByBuffer;
  std::vector<cl_mem> buffers; // Argument order keeps the buffer IDs independent of addresses.
  for (auto& [argument, memory] : arguments) {
    if (memory == nullptr || !isBuffer(memory)) continue;
    auto* parent = queryValue<cl_mem>(getNextDispatch().clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
    cl_mem buffer = parent != nullptr ? parent : memory;
    if (!regionsByBuffer.contains(buffer)) buffers.push_back(buffer);
    regionsByBuffer[buffer].emplace(queryValue<size_t>(getNextDispatch().clGetMemObjectInfo, memory, CL_MEM_OFFSET),
                                    &argument);
  }
  uint32_t lastId = 0;
  for (cl_mem buffer : buffers) {
    Argument* first = nullptr; // `first` starts the current overlapping set, which covers [begin, end)
    uint64_t begin = 0;
    uint64_t end = 0;
    for (const auto& [offset, argument] : regionsByBuffer[buffer]) {
      if (offset >= end) {
        first = argument;
        begin = offset;
      } else {
        if (first->sharedBufferId == 0) first->sharedBufferId = ++lastId;
        argument->sharedBufferId = first->sharedBufferId;
        argument->sharedOffset = offset - begin;
      }
      end = std::max<uint64_t>(end, offset + argument->size);
    }
  }
}

uint32_t querySamplerBits(cl_sampler sampler) {
  const auto queryMode = [&](cl_uint parameterName) {
    return queryValue<cl_uint>(getNextDispatch().clGetSamplerInfo, sampler, parameterName);
  };
  return SamplerModes{queryMode(CL_SAMPLER_NORMALIZED_COORDS), queryMode(CL_SAMPLER_ADDRESSING_MODE),
                      queryMode(CL_SAMPLER_FILTER_MODE)}
      .toBits();
}

cl_int setArgument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  const cl_int status = getNextDispatch().clSetKernelArg(kernel, index, size, value);
  if (status == CL_SUCCESS)
    runWithStateLock([&] {
      getTrackedObjects().arguments[kernel][index] = {
          size, value != nullptr ? std::string(static_cast<const char*>(value), size) : ""};
    });
  return status;
}

/// Discards the value that an earlier clSetKernelArg set for this argument. SVM pointers are not captured.
cl_int setSvmArgument(cl_kernel kernel, cl_uint index, const void* pointer) {
  const cl_int status = getNextDispatch().clSetKernelArgSVMPointer(kernel, index, pointer);
  if (status == CL_SUCCESS) runWithStateLock([&] { getTrackedObjects().arguments[kernel].erase(index); });
  return status;
}

cl_kernel cloneKernel(cl_kernel source, cl_int* status) {
  cl_kernel clone = getNextDispatch().clCloneKernel(source, status);
  if (clone != nullptr)
    runWithStateLock([&] { getTrackedObjects().arguments[clone] = getTrackedObjects().arguments[source]; });
  return clone;
}

} // namespace

void addArgumentHooks(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  table.clSetKernelArg = setArgument;
  table.clSetKernelArgSVMPointer = setSvmArgument;
  table.clCloneKernel = cloneKernel;
  addCreationHooks<&TrackedObjects::memoryObjects, &Table::clCreateBuffer, &Table::clCreateBufferWithProperties,
                   &Table::clCreateSubBuffer, &Table::clCreateImage, &Table::clCreateImageWithProperties,
                   &Table::clCreateImage2D, &Table::clCreateImage3D>(table);
  addCreationHooks<&TrackedObjects::samplers, &Table::clCreateSampler, &Table::clCreateSamplerWithProperties>(table);
}

void clearArguments(cl_kernel kernel) { getTrackedObjects().arguments.erase(kernel); }

std::vector<KernelArgument> getArguments(cl_kernel kernel, uint64_t maxBytes) {
  std::map<cl_uint, RawArgument> rawArguments;
  runWithStateLock([&] { rawArguments = getTrackedObjects().arguments[kernel]; });
  if (rawArguments.size() != queryValue<cl_uint>(getNextDispatch().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS))
    throw Error(ExitCode::UsageError, "not all kernel arguments were set with clSetKernelArg (only {} were set)",
                rawArguments.size());
  std::vector<KernelArgument> arguments;
  uint64_t totalBytes = 0;
  for (const auto& entry : rawArguments) {
    const RawArgument& rawArgument = entry.second;
    void* handle = rawArgument.bytes.size() == sizeof(void*) ? decodeNumber<void*>(rawArgument.bytes, 0) : nullptr;
    bool isMemory = false;
    bool isSampler = false;
    runWithStateLock([&] {
      isMemory = getTrackedObjects().memoryObjects.contains(handle);
      isSampler = getTrackedObjects().samplers.contains(handle);
    });
    if (isMemory)
      arguments.push_back({describeMemory(static_cast<cl_mem>(handle)), static_cast<cl_mem>(handle)});
    else if (isSampler)
      arguments.push_back(
          {{.size = sizeof(uint32_t), .bytes = encodeNumber(querySamplerBits(static_cast<cl_sampler>(handle)))}});
    else
      arguments.push_back({{.size = rawArgument.size, .bytes = rawArgument.bytes}});
    if (isMemory) totalBytes += arguments.back().argument.size;
  }
  if (totalBytes > maxBytes)
    throw Error(
        ExitCode::UsageError,
        "the kernel arguments are larger than the limit; raise it with --launch-size ({} bytes, limit {} bytes)",
        totalBytes, maxBytes);
  markSharedBuffers(arguments);
  return arguments;
}

void enqueueArgumentRead(const KernelArgument& source, const LaunchQueue& queue, void* destination, cl_event* event) {
  const cl_bool isBlocking = event == nullptr ? CL_TRUE : CL_FALSE;
  const std::array<size_t, 3> origin{};
  const cl_int status =
      isBuffer(source.memory)
          ? getNextDispatch().clEnqueueReadBuffer(queue.handle, source.memory, isBlocking, 0, source.argument.size,
                                                  destination, queue.waitCount, queue.waitList, event)
          : getNextDispatch().clEnqueueReadImage(queue.handle, source.memory, isBlocking, origin.data(),
                                                 source.argument.extent.data(), 0, 0, destination, queue.waitCount,
                                                 queue.waitList, event);
  if (status != CL_SUCCESS)
    throw Error(ExitCode::UsageError, "the driver rejected a host read of a kernel argument (OpenCL error {})", status);
}

} // namespace clreduce::layer
