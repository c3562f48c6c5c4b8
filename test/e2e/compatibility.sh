# shellcheck shell=bash disable=SC2016,SC2154
# Tests of compatibility with common input formats, drivers, offline compilers and ICD loaders.

opencl_3_source_reduces_to_valid_code() {
  echo 'static float2 upper(float3 c) { return c.xyz.hi; }
kernel void shade(global float *film, global const float3 *albedo, int pixel) { film[pixel] *= upper(albedo[pixel]).x; }' >k.cl
  expect_exit_status 0 clreduce k.cl --options=-cl-std=CL3.0 --device pocl -o out
  clang-19 -x cl -target spir64 -cl-std=CL3.0 -fsyntax-only out/reduced.cl
  expect_no_match upper out/report
}

opencl_3_miscompilation_is_detected() {
  expect_exit_status 0 clreduce check "$examples/peak_stats.sim" --device pocl --options=-cl-std=CL3.0 --until wrong
}

intel_cpu_runtime_is_loaded() { # Its libraries require a newer libstdc++ than the system's.
  skip_unless_installed intel
  expect_exit_status 0 newer intel clreduce check "$examples/fft_pass.cl" --device cpu0 --until wrong --global 64 --local 64
}

capture_supports_cuda_loader() {
  skip_unless_installed cuda
  echo 'kernel void k(int3 b) { b.xyz.hi; }' >k.cl
  mkdir vendors && cp /etc/OpenCL/vendors/pocl.icd vendors
  expect_exit_status 0 newer cuda clreduce capture -o saved -- env OCL_ICD_VENDORS=vendors/ test-host build '' k.cl
  expect_exit_status 0 clreduce check saved --until segv
}

devices_lists_two_versions_of_one_driver() {
  skip_unless_installed pocl7
  mkdir vendors
  cp /etc/OpenCL/vendors/pocl.icd vendors/old.icd
  cp "$(newer pocl7)/etc/OpenCL/vendors/pocl.icd" vendors/new.icd
  [ "$(OCL_ICD_VENDORS=$PWD/vendors clreduce devices | grep -c 'Portable Computing Language')" = 2 ]
}

reduction_supports_compiler_without_builtins() { # This compiler cannot compile get_global_id, which the input does not use.
  expect_exit_status 0 clreduce "$examples/splat.cl" -o out --no-report \
    --command 'clang-19 -x cl -target r600 -mcpu=cypress -O2 -S {} -o k.s'
  grep -q is_fpclass out/result.json
}

cpp_for_opencl_source_is_reduced() {
  expect_exit_status 0 clreduce "$examples/stencil.clcpp" -o out --no-report --budget 60s \
    --command 'clang-15 -target spir64 -emit-llvm -fno-crash-diagnostics -cl-std=clc++2021 -c {} -o k.bc'
  expect_max_tokens 20 out
}

cyclic_global_initializers_are_reduced() { # The minimal test case is `constant void *constant a = &a; kernel void b() {}`.
  expect_exit_status 0 clreduce "$examples/layers.cl" -o out --no-report \
    --command 'clang-19 -x cl -target nvptx64 -O2 -S {} -o k.s'
  expect_max_tokens 20 out
}

sim_file_accepts_negative_fill_for_unsigned_type() {
  echo 'kernel void k(global uint *o) { o[get_global_id(0)] += 1; }' >k.cl
  printf 'k.cl\nk\n1 1 1\n1 1 1\n<size=4 uint fill=-1 dump>\n' >k.sim
  expect_exit_status 1 clreduce check k.sim --device pocl --until wrong
  expect_outcome pass run
}

non_uniform_work_groups_are_accepted() {
  echo 'kernel void k(global int *o) { o[get_global_id(0)] = 1; }' >k.cl
  printf 'k.cl\nk\n10 1 1\n4 1 1\n<size=40 int fill=0 dump>\n' >k.sim
  expect_exit_status 1 clreduce check k.sim --device oclgrind --options=-cl-std=CL2.0 --until crash,error
  expect_outcome pass run
}

clsmith_kernel_receives_launcher_input_data() { # sequence_input[i] is 10 + i, and emi_input[i] is 1024 - i
  cat >k.cl <<'END'
// ---fake_divergence ---emi -g 8,1,1 -l 4,1,1
kernel void entry(global ulong *result, global int *emi_input, global int *sequence_input) {
  uint id = get_global_id(0), a[3] = {1, 2, 3};
  result[id] = a[sequence_input[id] - 10 - id] + a[emi_input[4] - 1020];
}
END
  expect_exit_status 1 clreduce check k.cl --device pocl --until wrong
  expect_outcome pass run
}

options_and_sim_files_accept_lenient_syntax() {
  echo 'kernel void k(global float *o) { o[0] += N; }' >k.cl
  printf '# for the big model\n-DN=1 \\\n  -cl-mad-enable\n' >k.options
  expect_exit_status 1 clreduce check k.cl --device pocl --until error
  expect_outcome pass reload
  printf 'k.cl\nk\n1 1 1\n1 1 1\n<SIZE = 4 FLOAT dump> 1.5f\n' >K.SIM
  expect_exit_status 1 clreduce check K.SIM --device pocl --until error,wrong
  expect_outcome pass run
}

capture_supports_loader_opened_with_dlopen() {
  skip_unless_installed cuda
  mkdir vendors && cp /etc/OpenCL/vendors/pocl.icd vendors
  cat >app.py <<'END'
import ctypes as c
cl, platform, device = c.CDLL("libOpenCL.so"), c.c_void_p(), c.c_void_p()
cl.clCreateContext.restype = cl.clCreateProgramWithSource.restype = c.c_void_p
cl.clGetPlatformIDs(1, c.byref(platform), None)
cl.clGetDeviceIDs(platform, c.c_ulong(2), 1, c.byref(device), None)
context = c.c_void_p(cl.clCreateContext(None, 1, c.byref(device), None, None, None))
source = c.c_char_p(b"kernel void k(int3 b) { b.xyz.hi; }")
cl.clBuildProgram(c.c_void_p(cl.clCreateProgramWithSource(context, 1, c.byref(source), None, None)), 0, None, b"", None, None)
END
  echo 'import pyopencl as cl; cl.Program(cl.create_some_context(False), "kernel void k(int3 b) { b.xyz.hi; }").build()' >module.py
  for script in app.py module.py; do
    for loader in 'newer cuda' env; do
      # shellcheck disable=SC2086
      OCL_ICD_VENDORS=$PWD/vendors/ expect_exit_status 0 $loader clreduce capture -o saved --force -- /usr/bin/python3 $script
      grep -q 'Saved 1 program' log
      expect_exit_status 0 clreduce check saved --until segv
    done
  done
}

capture_saves_includes_with_stringified_names() {
  mkdir -p app/lib
  echo 'void f(int3 b) { b.xyz.hi; }' >app/lib/deep.h
  echo '#include TEXT(DIR/deep.h)' >app/lib/top.h
  printf '#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\n#include TEXT(DIR/top.h)\nkernel void k() { f(0); }\n' >k.cl
  OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd expect_exit_status 0 clreduce capture -o saved -- test-host build "-D DIR=$PWD/app/lib" k.cl
  rm -r app && mv saved 'moved capture'
  expect_exit_status 0 clreduce 'moved capture' -o out --no-report --until segv
  expect_max_tokens 15 out
}

global_offset_is_applied() {
  echo 'kernel void k(global int *o) { o[get_global_id(0) - 4] = 1; }' >k.cl
  printf 'k.cl\nk\n2 1 1\n1 1 1\noffset=4:0:0\n<size=8 int fill=0 dump>\n' >k.sim
  expect_exit_status 1 clreduce check k.sim --device pocl --until wrong
  grep -q 'runs successfully' log
}

unloadable_driver_is_listed_with_the_reason() {
  mkdir vendors && cp /etc/OpenCL/vendors/pocl.icd vendors && echo /nowhere/libgone.so >vendors/gone.icd
  OCL_ICD_VENDORS=$PWD/vendors expect_exit_status 0 clreduce devices
  grep -q 'libgone.so cannot be loaded: .*No such file' log
  echo 'kernel void k() {}' >k.cl
  expect_exit_status 3 clreduce check k.cl --device vendors/gone.icd
  grep -q 'cannot be loaded' log
}

report_and_recheck_compare_driver_versions() {
  skip_unless_installed pocl7
  mkdir vendors
  cp /etc/OpenCL/vendors/pocl.icd vendors/old.icd
  cp "$(newer pocl7)/etc/OpenCL/vendors/pocl.icd" vendors/pocl7.icd
  echo 'kernel void k(image2d_t b, int2 c) { c.x ? read_imagef(b, CLK_ADDRESS_CLAMP_TO_EDGE, c) : read_imagef(b, 0, c); }' >k.cl
  OCL_ICD_VENDORS=$PWD/vendors expect_exit_status 0 clreduce k.cl --device vendors/old.icd -o out
  grep -A4 'Versions of this driver' out/report/report.md | grep -q '3\.1.* fails | fails'
  grep -qE '^[0-9a-f]{40} libpocl' out/report/report.md
  grep -q 'define .*spir_kernel' out/report/dump/program.ll
  expect_exit_status 1 clreduce recheck out --device vendors/old.icd --device vendors/pocl7.icd
  grep -A1 'fails  *fails .*old.icd' log | grep -q 'pocl7.icd: .* 7\.'
}

target_is_detected_from_clang_command() {
  expect_exit_status 0 clreduce "$examples/splat.cl" -o out --command 'clang-19 -x cl -target r600 -mcpu=cypress -O2 -S {} -o k.s'
  grep -q '^llc-19 -O2 -mcpu=cypress kernel.ll' out/report/report.md
  echo 'kernel void k(int3 b, global int *p) { *p = __builtin_r600_read_tidig_x(); b.xyz.hi; }' >k.cl
  expect_exit_status 0 clreduce k.cl -o builtin --keep k --command 'clang-15 -x cl -target r600 -S {} -o k.s'
  grep -q 'accepts the kernel' builtin/report/report.md
}

line_markers_and_large_tables_are_reduced() {
  {
    echo '# 1 "/usr/include/lib.h" 1 3'
    echo "constant int table[] = {$(seq -s, 20000)};"
    echo 'int2 f(int3 b) { return b.xyz.hi + table[b.x]; }'
    printf '# 1 "<built-in>"\nkernel void k(global int2 *p) { *p = f(1); }\n'
  } >k.cl
  expect_exit_status 0 clreduce k.cl --device pocl -o out --no-report
  expect_max_tokens 15 out
}

script_can_read_files_in_its_directory() {
  echo popcount >patterns.txt
  echo stale >seen
  echo 'kernel void k(global int *p) { p[0] = 1; p[1] = popcount(p[2]); }' >k.cl
  printf '#!/bin/sh\ngrep -f patterns.txt k.cl >>seen\ntest -s seen\n' | write_executable test.sh
  expect_exit_status 0 clreduce k.cl --script test.sh -o out --no-report
  grep -q popcount out/reduced.cl
}

report_is_utf8() {
  printf 'constant char s[] = "caf\xe9";\nkernel void k(int3 b) { b.xyz.hi; }\n' >k.cl
  expect_exit_status 0 clreduce k.cl --device pocl --keep s -o out
  iconv -f UTF-8 -t UTF-8 out/report/report.md out/findings.md
}

helper_binaries_require_at_most_glibc_2_34() {
  for file in clreduce-oracle libclreduce-capture.so; do
    objdump -p "$build_directory/$file" >dependencies
    grep -q GLIBC_2.34 dependencies
    expect_no_match 'GLIBC_2\.(3[5-9]|[4-9][0-9])|libstdc\+\+' dependencies
  done
}
