/* An OpenCL application for the tests of `clreduce capture`. Usage: test-host MODE OPTIONS FILE...
 *
 *   build    builds each file
 *   threads  builds each file on a separate thread of a child process
 *   link     compiles each file, the first with OPTIONS, and links the objects
 *   binary   builds one file, and then builds a program from the resulting binary
 *   launch   runs the kernel k(global int *out, global const int *in, int n, local int *spare) of one file,
 *            and then a second kernel if its name follows the file name
 *   module   builds one SPIR-V module; if OPTIONS is not empty, sets specialization constant 7 to 4242
 */
#define CL_TARGET_OPENCL_VERSION 220
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_device_id device;
static cl_context context;
static const char* options;

static cl_program loadProgram(const char* path) {
  char* source = nullptr;
  size_t capacity = 0;
  FILE* file = fopen(path, "rb");
  if (!file || getdelim(&source, &capacity, 0, file) < 2) exit(2);
  /* Pass two strings, like an application that prepends a prelude to its kernel. */
  const char* strings[] = {source, source + 1};
  const size_t lengths[] = {1, 0};
  return clCreateProgramWithSource(context, 2, strings, lengths, nullptr);
}

static void* buildProgram(void* path) {
  cl_program program = loadProgram(path);
  if (clBuildProgram(program, 1, &device, options, nullptr, NULL) != CL_SUCCESS) exit(1);
  return program;
}

static void buildModule(const char* path) {
  static char bytes[1 << 20];
  const int value = 4242;
  FILE* file = fopen(path, "rb");
  cl_program program = clCreateProgramWithIL(context, bytes, file ? fread(bytes, 1, sizeof bytes, file) : 0, nullptr);
  if (options[0] != 0) clSetProgramSpecializationConstant(program, 7, sizeof value, &value);
  clBuildProgram(program, 1, &device, options, nullptr, NULL);
}

static void compileAndLink(int count, char** paths) {
  cl_program objects[8];
  for (int index = 0; index < count; ++index) {
    objects[index] = loadProgram(paths[index]);
    clCompileProgram(objects[index], 1, &device, index == 0 ? options : "", 0, nullptr, nullptr, nullptr, NULL);
  }
  size_t size = 0;
  clGetProgramInfo(clLinkProgram(context, 1, &device, "", count, objects, nullptr, NULL, nullptr),
                   CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
}

static void rebuildFromBinary(cl_program program) {
  size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  const unsigned char* binary = malloc(size);
  clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void*)&binary, nullptr);
  clBuildProgram(clCreateProgramWithBinary(context, 1, &device, &size, &binary, nullptr, nullptr), 1, &device, "",
                 nullptr, NULL);
}

static void launchKernel(cl_program program, const char* name) {
  int values[8] = {11, 48, 85, 21, 58, 95, 31, 68};
  const int count = 5;
  const size_t size = 8;
  cl_kernel kernel = clCreateKernel(program, name, nullptr);
  for (cl_uint index = 0; index < 2; ++index) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, nullptr);
    clSetKernelArg(kernel, index, sizeof(cl_mem), (void*)&buffer);
  }
  clSetKernelArg(kernel, 2, sizeof count, &count);
  clSetKernelArg(kernel, 3, 64, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, &size, 0, nullptr, nullptr);
  clFinish(queue);
}

int main(int argc, char** argv) {
  const char* mode = argv[1];
  options = argv[2];
  if (strcmp(mode, "threads") == 0 && fork() != 0) return wait(nullptr) < 0;
  cl_platform_id platform = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) return 3;
  context = clCreateContext(nullptr, 1, &device, nullptr, NULL, nullptr);
  if (strcmp(mode, "link") == 0) compileAndLink(argc - 3, argv + 3);
  if (strcmp(mode, "module") == 0) buildModule(argv[3]);
  if (strcmp(mode, "binary") == 0) rebuildFromBinary(buildProgram(argv[3]));
  if (strcmp(mode, "launch") == 0) {
    cl_program program = buildProgram(argv[3]);
    launchKernel(program, "k");
    if (argc > 4) launchKernel(program, argv[4]);
  }
  pthread_t threads[8];
  for (int index = 3; index < argc; ++index) {
    if (strcmp(mode, "build") == 0) buildProgram(argv[index]);
    if (strcmp(mode, "threads") == 0) pthread_create(&threads[index - 3], nullptr, buildProgram, argv[index]);
  }
  for (int index = 3; index < argc && strcmp(mode, "threads") == 0; ++index) pthread_join(threads[index - 3], nullptr);
  return 0;
}
