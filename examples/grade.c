/* An application that builds colour_grade.cl, which crashes PoCL's compiler. See docs/walkthrough.md. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  static char text[1 << 16];
  FILE *file = fopen("colour_grade.cl", "r");
  if (!file || !fread(text, 1, sizeof text - 1, file)) return perror("colour_grade.cl"), 1;

  cl_platform_id platforms[16];
  cl_uint count = 0;
  cl_device_id device = NULL;
  clGetPlatformIDs(16, platforms, &count);
  for (cl_uint i = 0; i < count && i < 16; ++i) {
    char name[256] = "";
    clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
    if (!device || strstr(name, "Portable")) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  }
  if (!device) return puts("There is no OpenCL device."), 1;

  const char *source = text;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  return clBuildProgram(program, 1, &device, "-I include -DTILE=16 -DBINS=64", NULL, NULL) != CL_SUCCESS;
}
