/* Build and run: cc repro.c -lOpenCL -o repro && ./repro [PLATFORM [DEVICE]]
   PLATFORM and DEVICE are parts of names. Exit status: 0 all went well, 1 a call failed or a result is wrong,
   2 there is no device. */
#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *sources[] = {
    "kernel void a() {\n"
    "  __asm__(\"\");\n"
    "}\n",
};
static const char *options = "";

static cl_device_id device;
static cl_context context;
static cl_int status;

static void announce(const char *call) {
  printf("repro: %s\n", call);
  fflush(stdout);
}

static void expect_success(cl_program program) {
  static char log[1 << 16];
  if (status == CL_SUCCESS) return;
  if (program) clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
  printf("%s\nrepro: failed with error %d\n", log, status);
  exit(1);
}

/* Takes the device that matches best. */
static void open_device(const char *wanted_platform, const char *wanted_device) {
  cl_platform_id platforms[16];
  cl_device_id devices[16];
  cl_uint platform_count = 0, device_count = 0, p, d;
  char name[256] = "";
  int best = -1;
  clGetPlatformIDs(16, platforms, &platform_count);
  for (p = 0; p < platform_count && p < 16; p++) {
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 16, devices, &device_count) != CL_SUCCESS) continue;
    for (d = 0; d < device_count && d < 16; d++) {
      int score;
      clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof name, name, NULL);
      score = strstr(name, wanted_platform) ? 2 : 0;
      clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL);
      score += strstr(name, wanted_device) ? 1 : 0;
      if (score > best) best = score, device = devices[d];
    }
  }
  if (best < 0) puts("repro: there is no OpenCL device"), exit(2);
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  printf("repro: on %s%s\n", name, best < 3 ? ", for want of the device that was asked for" : "");
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  expect_success(NULL);
}

int main(int argc, char **argv) {
  cl_program program;
#ifndef _WIN32
  setenv("PATH", "/usr/bin:/bin", 0); /* where there is none: PoCL runs the linker */
#endif
  open_device(argc > 1 ? argv[1] : "Oclgrind", argc > 2 ? argv[2] : argc > 1 ? "" : "Oclgrind Simulator");
  announce("clBuildProgram");
  program = clCreateProgramWithSource(context, 1, sources, NULL, &status);
  status = clBuildProgram(program, 1, &device, options, NULL, NULL);
  expect_success(program);
  announce("done");
  return 0;
}
