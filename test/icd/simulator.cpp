// An ICD that wraps Oclgrind, for faults that require kernel execution. It applies the rules of faults.h at the stage
// "run", and reads these environment variables:
//
//   CLREDUCE_TEST_OCLGRIND  the path of Oclgrind's ICD library
//   CLREDUCE_TEST_DROP      a regular expression for code that the compiler replaces by `0`
//   CLREDUCE_TEST_GPU       if set, the device type is reported as GPU

#include "test/icd/faults.h"

#include <CL/cl_icd.h>
#include <boost/regex.hpp>
#include <dlfcn.h>

namespace {

cl_icd_dispatch originalTable;
std::string lastSource;

void* getOclgrindFunction(const char* name) {
  static void* const library = dlopen(std::getenv("CLREDUCE_TEST_OCLGRIND"), RTLD_NOW | RTLD_DEEPBIND);
  return reinterpret_cast<void* (*)(const char*)>(dlsym(library, "clGetExtensionFunctionAddress"))(name);
}

void installFaultHooks(cl_icd_dispatch& table) {
  originalTable = table;
  table.clCreateProgramWithSource = [](cl_context context, cl_uint count, const char** strings, const size_t* lengths,
                                       cl_int* status) {
    lastSource.clear();
    for (cl_uint index = 0; index < count; ++index)
      lastSource +=
          lengths != nullptr && lengths[index] != 0 ? std::string(strings[index], lengths[index]) : strings[index];
    const char* miscompiledPattern = std::getenv("CLREDUCE_TEST_DROP");
    const std::string source = miscompiledPattern != nullptr
                                   ? boost::regex_replace(lastSource, boost::regex(miscompiledPattern), "0")
                                   : lastSource;
    const char* text = source.c_str();
    return originalTable.clCreateProgramWithSource(context, 1, &text, nullptr, status);
  };
  table.clFinish = [](cl_command_queue queue) {
    return testicd::injectFaults("run", lastSource, "") ? CL_OUT_OF_RESOURCES : originalTable.clFinish(queue);
  };
  table.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t capacity, void* value, size_t* size) {
    const cl_int status = originalTable.clGetDeviceInfo(device, name, capacity, value, size);
    if (name == CL_DEVICE_TYPE && value != nullptr && std::getenv("CLREDUCE_TEST_GPU") != nullptr)
      *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
    return status;
  };
}

cl_int getPlatformIds(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  const cl_int status = reinterpret_cast<decltype(&getPlatformIds)>(getOclgrindFunction("clIcdGetPlatformIDsKHR"))(
      capacity, platforms, count);
  if (platforms != nullptr && originalTable.clFinish == nullptr)
    installFaultHooks(**reinterpret_cast<cl_icd_dispatch**>(platforms[0]));
  return status;
}

} // namespace

extern "C" void* clGetExtensionFunctionAddress(const char* name) {
  return std::string_view(name) == "clIcdGetPlatformIDsKHR" ? reinterpret_cast<void*>(getPlatformIds)
                                                            : getOclgrindFunction(name);
}
