// An OpenCL ICD with one device. Its compiler generates no code, and only injects the faults that faults.h describes.
//
//   CLREDUCE_TEST_THREAD  if set, builds run on a worker thread, which starts at the first "build" or "context".
//                         That thread blocks all signals, and a call with a callback does not wait for it.

#include "test/icd/faults.h"

#include <CL/cl_icd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <functional>
#include <map>
#include <semaphore>
#include <thread>

namespace {

const cl_icd_dispatch* getDispatchTable();

/// The object behind every handle. The ICD loader requires the dispatch table as the first member.
struct Object {
  const cl_icd_dispatch* dispatch = getDispatchTable();
  std::string source{}, options{}, log{};
  bool isFromBinary = false;
  std::atomic<cl_build_status> buildStatus = CL_BUILD_NONE;
};

template <class Handle> Handle toHandle(Object* object, cl_int* status = nullptr) {
  if (status != nullptr) *status = CL_SUCCESS;
  return reinterpret_cast<Handle>(object);
}

template <class Handle> Handle getSingleton(cl_int* status = nullptr) {
  static Object object;
  return toHandle<Handle>(&object, status);
}

Object& getObject(cl_program program) { return *reinterpret_cast<Object*>(program); }

/// Writes the result of a clGet*Info call to its output parameters.
struct InfoWriter {
  size_t capacity;
  void* value;
  size_t* size;

  cl_int writeBytes(const void* data, size_t length) const {
    if (size != nullptr) *size = length;
    if (value != nullptr && capacity < length) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, data, length);
    return CL_SUCCESS;
  }
  cl_int writeString(const std::string& string) const { return writeBytes(string.c_str(), string.size() + 1); }
  template <class Value> cl_int operator()(Value scalar) const {
    return writeBytes(static_cast<const void*>(&scalar), sizeof(Value));
  }
};

template <class Handle> cl_int listSingleton(Handle* handles, cl_uint* count) {
  if (count != nullptr) *count = 1;
  if (handles != nullptr) *handles = getSingleton<Handle>();
  return CL_SUCCESS;
}

cl_int getPlatformIds(cl_uint /*capacity*/, cl_platform_id* platforms, cl_uint* count) {
  return listSingleton(platforms, count);
}

cl_int getPlatformInfo(cl_platform_id /*platform*/, cl_platform_info name, size_t capacity, void* value, size_t* size) {
  std::map<cl_platform_info, std::string> texts{{CL_PLATFORM_NAME, "Faulty"},
                                                {CL_PLATFORM_VERSION, "OpenCL 1.2 faulty"},
                                                {CL_PLATFORM_EXTENSIONS, "cl_khr_icd"},
                                                {CL_PLATFORM_ICD_SUFFIX_KHR, "FAULTY"}};
  return InfoWriter{capacity, value, size}.writeString(texts[name]);
}

cl_int getDeviceInfo(cl_device_id /*device*/, cl_device_info name, size_t capacity, void* value, size_t* size) {
  const InfoWriter writer{capacity, value, size};
  const char* version = std::getenv("CLREDUCE_TEST_VERSION");
  switch (name) {
  case CL_DEVICE_TYPE:
    return writer(static_cast<cl_device_type>(
        std::getenv("CLREDUCE_TEST_GPU") != nullptr ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ACCELERATOR));
  case CL_DEVICE_PLATFORM: return writer(getSingleton<cl_platform_id>());
  case CL_DEVICE_NAME: return writer.writeString("faulty device");
  case CL_DRIVER_VERSION: return writer.writeString(version != nullptr ? version : "1");
  case CL_DEVICE_OPENCL_C_VERSION: return writer.writeString("OpenCL C 1.2");
  case CL_DEVICE_EXTENSIONS: return writer.writeString("cl_khr_fp64");
  default: return CL_INVALID_VALUE;
  }
}

cl_int runStage(const std::string& stage, Object& program, cl_int failureStatus) {
  const auto log = testicd::injectFaults(program.isFromBinary ? "reload" : stage, program.source, program.options);
  program.log = log.value_or("");
  return log ? failureStatus : CL_SUCCESS;
}

/// A thread that runs one job at a time.
class WorkerThread {
public:
  /// Returns the singleton. The first call starts the thread.
  static WorkerThread& getInstance() {
    static auto& instance = *new WorkerThread;
    return instance;
  }

  void submitJob(std::function<void()> job) {
    isIdle_.acquire();
    job_ = std::move(job);
    hasJob_.release();
  }

  void waitForJob() {
    isIdle_.acquire();
    isIdle_.release();
  }

private:
  WorkerThread() {
    sigset_t allSignals;
    sigset_t callerMask;
    sigfillset(&allSignals);
    pthread_sigmask(SIG_SETMASK, &allSignals, &callerMask);
    pthread_t thread{};
    pthread_create(&thread, nullptr, runJobs, this);
    pthread_sigmask(SIG_SETMASK, &callerMask, nullptr);
  }

  static void* runJobs(void* data) {
    for (auto& self = *static_cast<WorkerThread*>(data);; self.isIdle_.release()) {
      self.hasJob_.acquire();
      self.job_();
    }
  }

  std::function<void()> job_;
  std::binary_semaphore isIdle_{1}, hasJob_{0};
};

std::string_view getThreadMode() {
  const char* mode = std::getenv("CLREDUCE_TEST_THREAD");
  return mode != nullptr ? mode : "";
}

using BuildCallback = void (*)(cl_program, void*);

/// Runs `stage` for `program`, and returns `failureStatus` if it fails. If `callback` is set, returns CL_SUCCESS even
/// for a failed build, as rusticl does.
cl_int runBuild(const std::string& stage, cl_program program, cl_int failureStatus, BuildCallback callback,
                void* data) {
  Object& object = getObject(program);
  object.buildStatus = CL_BUILD_IN_PROGRESS;
  const auto job = [=, &object] {
    object.buildStatus = runStage(stage, object, failureStatus) == CL_SUCCESS ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    if (callback != nullptr) callback(program, data);
  };
  getThreadMode().empty() ? job() : WorkerThread::getInstance().submitJob(job);
  if (callback != nullptr) return CL_SUCCESS;
  if (!getThreadMode().empty()) WorkerThread::getInstance().waitForJob();
  return object.buildStatus == CL_BUILD_SUCCESS ? CL_SUCCESS : failureStatus;
}

cl_int getProgramInfo(cl_program program, cl_program_info name, size_t capacity, void* value, size_t* size) {
  const InfoWriter writer{capacity, value, size};
  Object& object = getObject(program);
  if (name == CL_PROGRAM_BINARY_SIZES) return writer(object.source.size());
  if (name == CL_PROGRAM_DEVICES) return writer(getSingleton<cl_device_id>());
  if (name != CL_PROGRAM_BINARIES) return CL_INVALID_VALUE;
  if (value != nullptr) object.source.copy(*static_cast<char**>(value), object.source.size());
  return runStage("binary", object, CL_OUT_OF_RESOURCES);
}

void registerProgramFunctions(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = [](cl_context, cl_uint count, const char** strings, const size_t* lengths,
                                       cl_int* status) {
    auto* program = new Object;
    for (cl_uint index = 0; index < count; ++index)
      program->source.append(strings[index],
                             lengths != nullptr && lengths[index] != 0 ? lengths[index] : std::strlen(strings[index]));
    return toHandle<cl_program>(program, status);
  };
  table.clCreateProgramWithBinary = [](cl_context, cl_uint, const cl_device_id*, const size_t* lengths,
                                       const unsigned char** binaries, cl_int*, cl_int* status) {
    return toHandle<cl_program>(new Object{.source = {binaries[0], binaries[0] + lengths[0]}, .isFromBinary = true},
                                status);
  };
  table.clBuildProgram = [](cl_program program, cl_uint, const cl_device_id*, const char* options,
                            BuildCallback callback, void* data) {
    getObject(program).options = options != nullptr ? options : "";
    return runBuild("build", program, CL_BUILD_PROGRAM_FAILURE, callback, data);
  };
  table.clCompileProgram = [](cl_program program, cl_uint, const cl_device_id*, const char*, cl_uint, const cl_program*,
                              const char**, BuildCallback callback, void* data) {
    return runBuild("compile", program, CL_COMPILE_PROGRAM_FAILURE, callback, data);
  };
  table.clLinkProgram = [](cl_context, cl_uint, const cl_device_id*, const char*, cl_uint count,
                           const cl_program* inputs, BuildCallback callback, void* data, cl_int* status) {
    auto* program = new Object;
    for (cl_uint index = 0; index < count; ++index)
      program->source += (index > 0 ? "LINKED" : "") + getObject(inputs[index]).source;
    runBuild("build", toHandle<cl_program>(program), CL_LINK_PROGRAM_FAILURE, callback, data);
    return toHandle<cl_program>(program, status);
  };
  table.clGetProgramInfo = getProgramInfo;
  table.clGetProgramBuildInfo = [](cl_program program, cl_device_id, cl_program_build_info name, size_t capacity,
                                   void* value, size_t* size) {
    const InfoWriter writer{capacity, value, size};
    return name == CL_PROGRAM_BUILD_STATUS ? writer(getObject(program).buildStatus.load())
                                           : writer.writeString(getObject(program).log);
  };
  table.clCreateKernelsInProgram = [](cl_program program, cl_uint, cl_kernel*, cl_uint* count) {
    if (count != nullptr) *count = 0;
    return runStage("kernels", getObject(program), CL_OUT_OF_RESOURCES);
  };
  table.clRetainProgram = table.clReleaseProgram = [](cl_program) { return CL_SUCCESS; };
}

const cl_icd_dispatch* getDispatchTable() {
  static const cl_icd_dispatch dispatch = [] {
    cl_icd_dispatch table{};
    table.clGetPlatformInfo = getPlatformInfo;
    table.clGetDeviceIDs = [](cl_platform_id, cl_device_type, cl_uint, cl_device_id* devices, cl_uint* count) {
      return listSingleton(devices, count);
    };
    table.clGetDeviceInfo = getDeviceInfo;
    table.clRetainDevice = table.clReleaseDevice = [](cl_device_id) { return CL_SUCCESS; };
    table.clCreateContext = [](const cl_context_properties*, cl_uint, const cl_device_id*,
                               void (*)(const char*, const void*, size_t, void*), void*, cl_int* status) {
      if (getThreadMode() == "context") WorkerThread::getInstance();
      return getSingleton<cl_context>(status);
    };
    table.clGetContextInfo = [](cl_context, cl_context_info, size_t capacity, void* value, size_t* size) {
      return InfoWriter{capacity, value, size}(getSingleton<cl_device_id>());
    };
    table.clRetainContext = table.clReleaseContext = [](cl_context) { return CL_SUCCESS; };
    registerProgramFunctions(table);
    return table;
  }();
  return &dispatch;
}

} // namespace

extern "C" void* clGetExtensionFunctionAddress(const char* name) {
  if (std::strcmp(name, "clIcdGetPlatformIDsKHR") == 0) return reinterpret_cast<void*>(getPlatformIds);
  return std::strcmp(name, "clGetPlatformInfo") == 0 ? reinterpret_cast<void*>(getPlatformInfo) : nullptr;
}
