/* An OpenCL application that uses callbacks, events and aliased arguments, for the tests of `clreduce capture`.
 *
 *   scenario-host build|compile|link callback|poll FILE...
 *     builds, compiles or links each file with a callback, and waits for the callback or polls the build status
 *   scenario-host launch SCENARIO FILE
 *     runs k(a, b) on one work-item and prints a[0], a[1] and a[64]. Element i of each buffer starts as 100 + i.
 */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static const char* scenario;
static atomic_int callbackCount;
static int values[128];

static int isScenario(const char* name) { return strcmp(scenario, name) == 0; }

static cl_program loadProgram(const char* path) {
  char* source = nullptr;
  size_t capacity = 0;
  FILE* file = fopen(path, "rb");
  if (file == nullptr || getdelim(&source, &capacity, 0, file) < 0) exit(2);
  return clCreateProgramWithSource(context, 1, (const char**)&source, nullptr, nullptr);
}

static void countCallback(cl_program /*program*/, void* counter) { ++*(atomic_int*)counter; }

static void buildWithCallback(const char* call, const char* path) {
  cl_program program = loadProgram(path);
  callbackCount = 0;
  if (strcmp(call, "build") == 0) clBuildProgram(program, 0, nullptr, "", countCallback, (void*)&callbackCount);
  if (strcmp(call, "compile") == 0)
    clCompileProgram(program, 1, &device, "", 0, nullptr, nullptr, countCallback, (void*)&callbackCount);
  if (strcmp(call, "link") == 0) {
    clCompileProgram(program, 1, &device, "", 0, nullptr, nullptr, nullptr, nullptr);
    program = clLinkProgram(context, 1, &device, "", 1, &program, countCallback, (void*)&callbackCount, nullptr);
  }
  cl_build_status status = CL_BUILD_IN_PROGRESS;
  while (isScenario("poll") && status == CL_BUILD_IN_PROGRESS)
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status, nullptr);
  while (!isScenario("poll") && callbackCount == 0) usleep(1000);
}

static cl_mem createSubBuffer(cl_mem parent, size_t firstIndex, size_t count) {
  const cl_buffer_region region = {firstIndex * sizeof(int), count * sizeof(int)};
  return clCreateSubBuffer(parent, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
}

static void enqueueKernel(cl_kernel kernelToLaunch, const cl_event* dependency) {
  const size_t size = 1;
  clEnqueueNDRangeKernel(queue, kernelToLaunch, 1, nullptr, &size, &size, dependency != nullptr ? 1 : 0, dependency,
                         nullptr);
}

static void enqueueFromCallback(cl_event /*event*/, cl_int /*status*/, void* /*data*/) {
  enqueueKernel(kernel, nullptr);
  ++callbackCount;
}

/* Enqueues a write of b[0] = 7 that waits for a user event, and a launch that depends on the write. A capture contains
 * the new value only if it reads the arguments after the event completes. */
static void launchAfterUserEvent(cl_mem secondBuffer) {
  static const int newValue = 7;
  cl_event userEvent = clCreateUserEvent(context, nullptr);
  cl_event writeEvent = nullptr;
  cl_command_queue writeQueue = isScenario("other-queue") ? clCreateCommandQueue(context, device, 0, nullptr) : queue;
  if (isScenario("barrier")) clEnqueueBarrierWithWaitList(queue, 1, &userEvent, nullptr);
  clEnqueueWriteBuffer(writeQueue, secondBuffer, CL_FALSE, 0, sizeof newValue, &newValue, isScenario("barrier") ? 0 : 1,
                       isScenario("barrier") ? nullptr : &userEvent, &writeEvent);
  if (writeQueue != queue) clFlush(writeQueue); /* Oclgrind's clFlush blocks */
  enqueueKernel(kernel, isScenario("barrier") ? nullptr : &writeEvent);
  if (isScenario("twice")) enqueueKernel(kernel, nullptr);
  clSetUserEventStatus(userEvent, CL_COMPLETE);
}

static void runLaunch(const char* path) {
  cl_program program = loadProgram(path);
  if (clBuildProgram(program, 1, &device, getenv("BUILD_OPTIONS"), nullptr, nullptr) != CL_SUCCESS) exit(1);
  queue = clCreateCommandQueue(context, device, isScenario("out-of-order") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0,
                               nullptr);
  for (int index = 0; index < 128; ++index) values[index] = 100 + index;
  cl_mem parent = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, nullptr);
  cl_mem buffers[] = {parent, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, nullptr)};
  if (isScenario("alias")) buffers[1] = parent;
  if (isScenario("sub-buffer") || isScenario("disjoint")) buffers[1] = createSubBuffer(parent, 64, 32);
  if (isScenario("disjoint")) buffers[0] = createSubBuffer(parent, 0, 64);
  kernel = clCreateKernel(program, "k", nullptr);
  for (cl_uint index = 0; index < 2; ++index) clSetKernelArg(kernel, index, sizeof(cl_mem), (void*)&buffers[index]);

  if (isScenario("initialize")) {
    cl_kernel initializer = clCreateKernel(program, "initialize", nullptr);
    clSetKernelArg(initializer, 0, sizeof(cl_mem), (void*)&buffers[1]);
    enqueueKernel(initializer, nullptr);
  }
  if (isScenario("clone")) {
    cl_kernel clone = clCloneKernel(kernel, nullptr);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), (void*)&parent); /* must not change the clone */
    enqueueKernel(clone, nullptr);
  } else if (isScenario("task")) {
    clEnqueueTask(queue, kernel, 0, nullptr, nullptr);
  } else if (isScenario("event-callback")) {
    cl_event marker = nullptr;
    clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker);
    clSetEventCallback(marker, CL_COMPLETE, enqueueFromCallback, nullptr);
    for (clFlush(queue); callbackCount == 0;) usleep(1000);
  } else if (isScenario("user-event") || isScenario("barrier") || isScenario("other-queue") ||
             isScenario("out-of-order") || isScenario("twice")) {
    launchAfterUserEvent(buffers[1]);
  } else {
    enqueueKernel(kernel, nullptr);
  }
  if (isScenario("later-build")) {
    clFlush(queue);
    clBuildProgram(clCreateProgramWithSource(context, 1, &(const char*){"kernel void other() {}"}, nullptr, nullptr), 1,
                   &device, "", nullptr, nullptr);
    fclose(fopen("waiting", "w"));
  }
  clFinish(queue);
  clEnqueueReadBuffer(queue, parent, CL_TRUE, 0, sizeof values, values, 0, nullptr, nullptr);
  printf("result %d %d %d\n", values[0], values[1], values[64]);
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  alarm(120); /* SIGALRM terminates the process if it deadlocks. */
  scenario = argv[2];
  cl_platform_id platform = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) return 3;
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  if (strcmp(argv[1], "launch") == 0) return runLaunch(argv[3]), 0;
  for (int index = 3; index < argc; ++index) buildWithCallback(argv[1], argv[index]);
  return 0;
}
