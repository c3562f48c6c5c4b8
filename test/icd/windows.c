// A Windows OpenCL library without an ICD interface. A keyword in the source, such as `do_segv`, selects the fault that
// its compiler injects.
#define CL_TARGET_OPENCL_VERSION 120
#define CL_API_ENTRY __declspec(dllexport)
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static char object;
static char* source;
static int* volatile nullPointer;
static volatile int isSpinning = 1;

static DWORD WINAPI writeToNull(void* unused) { return (DWORD)(*nullPointer = unused != NULL); }

static DWORD WINAPI spinInLoop(void* unused) {
  while (isSpinning) continue;
  return unused != NULL;
}

static DWORD WINAPI runWorkerThread(void* useFirstCallSite) {
  static LPTHREAD_START_ROUTINE volatile loop = spinInLoop;
  if (useFirstCallSite != NULL) return loop(NULL) + 1;
  return loop(&object) + 2;
}

// Emulates `abort` of a statically linked C runtime.
static void failFast(void) {
  if (IsProcessorFeaturePresent(PF_FASTFAIL_AVAILABLE)) TerminateProcess(GetCurrentProcess(), 0xC0000409);
}

static size_t getStackSize(void) {
  MEMORY_BASIC_INFORMATION region = {0};
  VirtualQuery(&region, &region, sizeof region);
  return (size_t)((char*)((NT_TIB*)NtCurrentTeb())->StackBase - (char*)region.AllocationBase);
}

static int overflowStack(volatile const char* callerFrame) {
  volatile char frame[256] = {*callerFrame};
  return isSpinning ? overflowStack(frame) + frame[1] : 0;
}

static LONG WINAPI skipBreakpoint(EXCEPTION_POINTERS* exception) {
  exception->ContextRecord->Rip = (DWORD64)exception->ExceptionRecord->ExceptionAddress + 1;
  return EXCEPTION_CONTINUE_EXECUTION;
}

static cl_int writeInfo(const void* bytes, size_t count, void* value, size_t* size) {
  if (value != NULL) memcpy(value, bytes, count);
  if (size != NULL) *size = count;
  return CL_SUCCESS;
}

static void* createHandle(cl_int* status) {
  if (status != NULL) *status = CL_SUCCESS;
  return &object;
}

// NOLINTBEGIN(misc-unused-parameters, readability-inconsistent-declaration-parameter-name): OpenCL defines the
// signatures
cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  if (platforms != NULL) *platforms = createHandle(NULL);
  if (count != NULL) *count = 1;
  return CL_SUCCESS;
}
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id* devices,
                      cl_uint* count) {
  return clGetPlatformIDs(capacity, (cl_platform_id*)devices, count);
}
cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t capacity, void* value, size_t* size) {
  static const char text[] = "OpenCL 1.1 Test";
  return writeInfo(text, sizeof text, value, size);
}
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t capacity, void* value, size_t* size) {
  const cl_device_type type = CL_DEVICE_TYPE_CPU;
  const void* platform = &object;
  if (name == CL_DEVICE_TYPE) return writeInfo(&type, sizeof type, value, size);
  if (name == CL_DEVICE_PLATFORM) return writeInfo(&platform, sizeof platform, value, size);
  return clGetPlatformInfo(NULL, 0, capacity, value, size);
}
cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data, cl_int* status) {
  return createHandle(status);
}
cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** strings, const size_t* sizes,
                                     cl_int* status) {
  free(source);
  source = _strdup(strings[0]);
  return createHandle(status);
}
cl_int clReleaseProgram(cl_program program) { return CL_SUCCESS; }
cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name, size_t capacity,
                             void* value, size_t* size) {
  static const char log[] = "internal compiler error: cannot select";
  return writeInfo(log, sizeof log, value, size);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
  if (strstr(source, "do_segv")) *nullPointer = 1;
  if (strstr(source, "do_thread")) WaitForSingleObject(CreateThread(NULL, 0, writeToNull, NULL, 0, NULL), INFINITE);
  if (strstr(source, "do_recurse")) return overflowStack(source);
  if (strstr(source, "do_abort")) abort();
  if (strstr(source, "do_fast_fail")) failFast();
  if (strstr(source, "do_worker_"))
    WaitForSingleObject(CreateThread(NULL, 0, runWorkerThread, strstr(source, "do_worker_1"), 0, NULL), INFINITE);
  if (strstr(source, "do_report"))
    return fprintf(stderr, "LLVM ERROR: %s stack, %s code page\n", getStackSize() <= 1 << 20 ? "small" : "large",
                   GetACP() == CP_UTF8 ? "Unicode" : "legacy"),
           TerminateProcess(GetCurrentProcess(), 3);
  if (strstr(source, "do_reject")) return CL_BUILD_PROGRAM_FAILURE;
  if (strstr(source, "do_trap")) __builtin_trap();
  if (strstr(source, "do_exit")) fputs("LLVM ERROR: no more\n", stderr), exit(3);
  if (strstr(source, "do_handle")) AddVectoredExceptionHandler(0, skipBreakpoint), __debugbreak();
  while (strstr(source, "do_spin") && isSpinning) Sleep(1);
  for (int blockIndex = 0; strstr(source, "do_grow") && blockIndex < 64; ++blockIndex)
    nullPointer = memset(malloc(1 << 24), 1, 1 << 24), Sleep(5);
  return CL_SUCCESS;
}
// NOLINTEND(misc-unused-parameters, readability-inconsistent-declaration-parameter-name)
