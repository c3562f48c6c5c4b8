# shellcheck shell=bash disable=SC2016,SC2154
# Tests that a capture reproduces the application's builds and launches, and that the oracle loads drivers as an
# application does.

# SCENARIO EXPECTED_RESULT [DRIVER]: captures the launch of k.cl into capture/.
_capture_launch() {
  OCL_ICD_VENDORS=${3:-pocl.icd} POCL_CACHE_DIR=$PWD/cache \
    expect_exit_status 0 clreduce capture --launches --force -o capture -- test-scenario-host launch "$1" k.cl
  grep -q "^result $2$" log
  grep -q -- '--stage run' log
}

# KIND: replays capture/ on a simulator that compiles the literal 1234 as 0, and expects the outcome kind KIND.
_expect_replay_kind() {
  local expected_status=1
  [ "$1" != wrong ] || expected_status=0
  configure_simulator 1234
  expect_exit_status $expected_status clreduce check capture --device "$simulator" --until wrong
  grep -q "^kind: $1" log
}

_get_signature() { sed -n 's/^signature: //p' log; }

capture_records_result_of_build_callback() {
  echo 'kernel void k() { clz(0); }' >failing.cl
  echo 'kernel void k() {}' >passing.cl
  use_test_driver '[{"do": "refuse", "when": "clz", "text": "internal error"}]'
  for thread_mode in '' build; do
    export CLREDUCE_TEST_THREAD=$thread_mode
    for wait_mode in callback poll; do
      expect_exit_status 0 clreduce capture --force -o capture -- test-scenario-host build $wait_mode failing.cl passing.cl
      grep -q 'program-1 was rejected: clBuildProgram returned -11' log
      [ "$(get_json_value capture/program-2/program.json 'j["status"]')" = 0 ]
      expect_exit_status 0 clreduce capture --force -o capture -- test-scenario-host link $wait_mode failing.cl passing.cl
      grep -q 'program-2 was rejected: clLinkProgram returned -17' log
      [ "$(get_json_value capture/program-4/program.json 'j["status"]')" = 0 ]
    done
  done
  use_test_driver '[{"do": "refuse", "stage": "compile", "when": "clz"}]'
  expect_exit_status 0 clreduce capture --force -o capture -- test-scenario-host compile callback failing.cl passing.cl
  grep -q 'program-1 was rejected: clCompileProgram returned -15' log
  use_test_driver '[{"do": "delay", "when": "clz"}, {"do": "segv", "when": "clz"}]'
  expect_exit_status 0 clreduce capture --force -o capture -- test-scenario-host build callback passing.cl failing.cl
  grep -q 'program-2 failed: clBuildProgram never returned' log
}

replay_preserves_buffer_aliasing() {
  echo 'kernel void k(global int *a, global const uint *b) { a[0] = 5; a[1] = b[0] == 5 ? 1234 : 0; }' >k.cl
  _capture_launch alias '5 1234 164'
  _expect_replay_kind wrong
  _capture_launch plain '5 0 164'
  _expect_replay_kind pass

  echo 'kernel void k(global int *a, global int *b) { a[64] = 5; a[1] = b[0] == 5 && b[1] == 165 ? 1234 : 0; }' >k.cl
  _capture_launch sub-buffer '100 1234 5'
  _expect_replay_kind wrong
  expect_exit_status 1 clreduce check capture --device pocl --until wrong
  grep -q '^kind: pass' log

  echo 'kernel void k(global int *a, global int *b) { a[0] = 5; a[1] = b[0] == 164 ? 1234 : 0; }' >k.cl
  _capture_launch disjoint '5 1234 164'
  _expect_replay_kind wrong
}

reproducer_preserves_buffer_aliasing() {
  configure_simulator 1234
  printf '%s\n' k.cl k '1 1 1' '1 1 1' '<size=512 int fill=0 shared=1:0>' '<size=4 int shared=1:256> 0' >k.sim
  printf '%s\n' '// clreduce: keep' \
    'kernel void k(global int *a, global int *b) { a[64] = 5; a[1] = b[0] == 5 ? 1234 : 0; }' '// clreduce: end' >k.cl
  expect_exit_status 0 clreduce k.sim --device "$simulator" --until wrong -o out
  grep -q 'shared=1:256' out/report/kernel.sim
  grep -q 'repro.c fails the same way' log
  sed -i 's/shared=1:256/shared=0:256/' k.sim
  expect_exit_status 2 clreduce check k.sim --device "$simulator" --until wrong
  grep -q 'shared=ID:OFFSET' log
}

undefined_aliasing_is_not_a_miscompilation() {
  printf '%s\n' k.cl k '1 1 1' '1 1 1' '<size=16 int fill=0 shared=1:0>' '<size=16 int fill=0 shared=1:0>' >k.sim
  for parameter in 'global int *restrict b' 'constant int *b' 'global float *b'; do
    echo "kernel void k(global int *a, $parameter) { int old = as_int(b[0]); a[0] = 5; a[1] = as_int(b[0]) - old; }" >k.cl
    expect_exit_status 1 clreduce check k.sim --device pocl --until wrong
    grep -q '^kind: pass' log
  done
}

capture_supports_user_events() {
  echo 'kernel void k(global int *a, global int *b) { a[1] = b[0] == 7 ? 1234 : 0; a[0] += 1; }' >k.cl
  for scenario in user-event barrier other-queue out-of-order; do
    _capture_launch $scenario '101 1234 164'
    _expect_replay_kind wrong
  done
  _capture_launch twice '102 1234 164'
  [ "$(od -An -td4 -N4 capture/program-1/launches/k.0.bin)" -eq 101 ]
  [ "$(ls -A capture/program-1/launches)" = $'k.0.bin\nk.1.bin' ]
  _capture_launch user-event '101 1234 164' "$CLREDUCE_TEST_OCLGRIND"
  _expect_replay_kind wrong
  _capture_launch twice '102 1234 164' mesa.icd
  _capture_launch event-callback '101 0 164'
}

capture_saves_deferred_launch_that_crashes() { # The second launch never starts, so the capture must contain the first.
  echo 'kernel void k(global int *a, global int *b) { a[0] += 1; *(global int *)(ulong)b[0] = 1; }' >k.cl
  OCL_ICD_VENDORS=pocl.icd expect_exit_status 0 clreduce capture --launches -o capture -- test-scenario-host launch twice k.cl
  grep -q 'program-1 was running k' log
  [ "$(od -An -td4 -N4 capture/program-1/launches/k.0.bin)" -eq 100 ]
  [ "$(od -An -td4 -N4 capture/program-1/launches/k.1.bin)" -eq 7 ]
}

capture_supports_cloned_kernels_and_enqueued_tasks() {
  echo 'kernel void k(global int *a, global int *b) { a[0] = 5; a[1] = b[0] == 100 ? 1234 : 0; }' >k.cl
  for scenario in clone task; do
    _capture_launch $scenario '5 1234 164'
    _expect_replay_kind wrong
  done
}

capture_identifies_hanging_launch() { # The application builds another program after the launch.
  echo 'kernel void k(volatile global int *a, global int *b) { while (a[0] != 0) continue; }' >k.cl
  OCL_ICD_VENDORS=pocl.icd clreduce capture --launches -o capture -- test-scenario-host launch later-build k.cl >log 2>&1 &
  local process_id=$!
  timeout 100 sh -c 'until [ -e waiting ]; do sleep 0.05; done'
  kill $process_id
  wait $process_id # SIGTERM ends the application, and the capture succeeds.
  grep -q 'clreduce capture/program-1 --stage run' log
}

launch_that_depends_on_program_scope_variables_is_inconclusive() {
  export BUILD_OPTIONS=-cl-std=CL2.0
  echo 'global const int *global table;
int look_up(int index) { return table[index]; }
kernel void initialize(global const int *values) { table = values; }
kernel void k(global int *a, global int *b) { a[0] = look_up(3); }' >k.cl
  configure_simulator 1234
  _capture_launch initialize '103 101 164' "$CLREDUCE_TEST_OCLGRIND"
  _expect_replay_kind inconclusive
  grep -q 'program-scope variables' log

  echo 'global int state[2];
kernel void initialize(global const int *values) { state[1] = values[0]; }
kernel void k(global int *a, global int *b) { a[0] = state[1] == 100 ? 1234 : 0; }' >k.cl
  _capture_launch initialize '1234 101 164' "$CLREDUCE_TEST_OCLGRIND"
  _expect_replay_kind inconclusive
  _capture_launch plain '0 101 164' "$CLREDUCE_TEST_OCLGRIND"
  _expect_replay_kind pass
}

capture_saves_computed_include_at_build_time() {
  printf '%s\n' '#define QUOTE(name) #name' '#define HEADER(name) QUOTE(name##_table.h)' '#include HEADER(sine)' \
    'kernel void k() {}' >k.cl
  for later_command in 'rm sine_table.h' 'echo "// changed" >sine_table.h'; do
    echo '// original' >sine_table.h
    OCL_ICD_VENDORS=pocl.icd expect_exit_status 0 clreduce capture --force -o capture -- sh -c "test-host build -I. k.cl; $later_command"
    grep -q original "capture/program-1/files$(pwd -P)/sine_table.h"
  done
}

capture_sets_application_environment_variables() {
  local command='echo "$OPENCV_OPENCL_CACHE_ENABLE $GGML_OPENCL_KERNEL_CACHE_DIR $ONEAPI_DEVICE_SELECTOR"'
  expect_exit_status 1 clreduce capture -o capture -- sh -c "$command"
  grep -qxF '0 off opencl:*' log
  ONEAPI_DEVICE_SELECTOR=level_zero:0 expect_exit_status 1 clreduce capture -o capture -- sh -c "$command"
  grep -qxF '0 off level_zero:0' log
  grep -q "ONEAPI_DEVICE_SELECTOR is 'level_zero:0'" log
}

capture_saves_driver_environment_variables() {
  use_test_driver '[]'
  echo 'kernel void k() {}' >k.cl
  IGC_DisableLoopUnroll=1 NIR_SKIP=nir_opt_dce CLVK_SPIRV_VALIDATION=0 POCL_CPU_JIT=0 UNRELATED=1 \
    expect_exit_status 0 clreduce capture -o capture -- test-host build '' k.cl
  [ "$(get_json_value capture/program-1/program.json '*sorted(j["environment"])')" = \
    'CLVK_SPIRV_VALIDATION IGC_DisableLoopUnroll LP_CL NIR_SKIP POCL_CPU_JIT RUSTICL_ENABLE' ]
}

reduction_supports_driver_worker_thread() {
  use_test_driver '[{"do": "segv", "when": "popcount"}]'
  echo 'kernel void k(global int *out, int n) { int a = n * 3; out[0] = popcount(a) + 7; out[1] = a; }' >k.cl
  for thread_mode in build context; do
    CLREDUCE_TEST_THREAD=$thread_mode expect_exit_status 0 clreduce k.cl --stage build -o $thread_mode --no-report
    grep -q popcount $thread_mode/reduced.cl
    expect_max_tokens 15 $thread_mode
    expect_no_match 'new process' log
  done
}

worker_thread_failures_have_distinct_signatures() {
  export CLREDUCE_TEST_THREAD=build
  echo 'kernel void k() { clz(0); }' >k.cl
  for action in segv other-segv recurse spin; do
    use_test_driver "[{\"do\": \"$action\", \"when\": \"clz\"}]"
    expect_exit_status 0 clreduce check k.cl --stage build --timeout 1s
    _get_signature | grep 'libtest-icd.so+0x' >>signatures
  done
  grep -q recursion signatures
  [ "$(sort -u signatures | wc -l)" = 4 ]
  use_test_driver '[{"do": "sleep", "when": "clz"}]'
  expect_exit_status 0 clreduce check k.cl --stage build --timeout 1s --match ' sleep$' # Only the worker thread calls sleep.
}

preloaded_library_intercepts_oracle_functions() {
  cc -shared -fPIC -x c - -o libpreload.so <<'END'
#include <linux/fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int open(const char *path, int flags, unsigned mode) {
  return strcmp(path, "magic") == 0 ? 41 : syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
int open64(const char *path, int flags, unsigned mode) { return strcmp(path, "magic") == 0 ? 42 : open(path, flags, mode); }
int fsync(int descriptor) { return descriptor == -7 ? 43 : 0; }
int fdatasync(int descriptor) { return descriptor == -7 ? 44 : 0; }
END
  use_test_driver '[{"do": "call-libc", "when": "clz"}]'
  echo 'kernel void k() { clz(0); }' >k.cl
  LD_PRELOAD=$PWD/libpreload.so expect_exit_status 0 clreduce check k.cl --stage build --match 'results 41 42 43 44'
  LD_PRELOAD=$PWD/libpreload.so expect_exit_status 0 clreduce capture -o capture -- test-host build '' k.cl
  grep -q 'results 41 42 43 44' log
}

radeon_compiler_crash_is_reduced() {
  skip_unless_installed radeon
  expect_exit_status 0 newer radeon clreduce "$examples/stats_reduce.cl" --device gpu0 --until segv -o out --no-report
  expect_max_tokens 100 out
}

oracle_rejects_multiple_srun_tasks() { # Without --ntasks=1, srun merges the output of all tasks.
  write_executable two-tasks <<'END'
#!/bin/sh
clreduce-oracle </dev/null | head -1
exec clreduce-oracle
END
  expect_exit_status 3 clreduce devices --oracle ./two-tasks
  grep -q -- '--ntasks=1' log
}
