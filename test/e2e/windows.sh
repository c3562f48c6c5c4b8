# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Tests of the Windows oracle under Wine, which forwards OpenCL calls to the Linux drivers.

_start_wine() {
  export WINEPREFIX=$PWD/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' POCL_KERNEL_CACHE=0 MESA_SHADER_CACHE_DISABLE=true
  mkdir "$WINEPREFIX"
  wineserver -f -p &
  server_pid=$!
  wineboot -i >/dev/null 2>&1
  oracle="wine $root/build-windows/clreduce-oracle.exe"
}

# PATTERN ARGUMENT...: runs `check` with the arguments, and expects a signature that starts with PATTERN.
_expect_signature() {
  expect_exit_status 0 clreduce check "${@:2}" --oracle "$oracle"
  grep -qE "^signature: $1" log
}

_check_injected_faults() {
  cp "$root/build-windows/faulty.dll" .
  expect_fault_signature() {
    echo "kernel void do_$1() {}" >k.cl
    _expect_signature "$2" k.cl --device ./faulty.dll --stage build --timeout 2s --memory 200M
  }
  expect_fault_signature segv 'segv in build: faulty.dll\+0x'
  expect_fault_signature thread 'segv in build: faulty.dll\+0x'
  expect_fault_signature recurse 'segv in build: recursion in faulty.dll'
  expect_fault_signature abort 'abort in build: faulty.dll\+0x'
  expect_fault_signature trap 'crash in build: Illegal instruction, faulty.dll'
  expect_fault_signature exit 'exit in build: status 3, .*no more'
  expect_fault_signature spin 'hang in build: faulty.dll\+0x'
  expect_fault_signature grow 'oom in build'
  expect_fault_signature fast_fail 'abort in build: faulty.dll\+0x'
  expect_fault_signature reject 'error in build: .*cannot select'
  expect_fault_signature report 'exit in build: .*small stack, Unicode code page'
  expect_fault_signature worker_1 'hang in build: faulty.dll\+0x'
  grep '^signature' log >first_signature
  expect_fault_signature worker_2 'hang in build: faulty.dll\+0x'
  [ "$(grep '^signature' log)" != "$(cat first_signature)" ]
  echo 'kernel void do_handle() {}' >k.cl
  expect_exit_status 1 clreduce check k.cl --device ./faulty.dll --stage build --oracle "$oracle"
  grep -q 'kind: pass' log
}

_check_real_drivers() {
  echo 'void a(sampler_t b) {} kernel void c(sampler_t d) {}' >k.cl
  _expect_signature 'abort in build' k.cl --device rusticl
  _expect_signature 'exit in build' "$examples/packet_filter.cl" --device rusticl
  _expect_signature 'hang in binary' "$examples/stats_reduce.cl" --device pocl --timeout 3s
  _expect_signature 'oom in build' "$examples/volume_by_value.cl" --device clover --memory 700M
  expect_exit_status 0 clreduce "$examples/colour_grade.cl" -I "$examples/include" -DTILE=16 -DBINS=64 --device pocl --oracle "$oracle" -o out
  expect_max_tokens 15 out
  grep -q 'Operating system.*Wine.*Windows' out/report/report.md
  echo 'EXPORTS' >opencl.def
  grep -oP '\bcl[A-Z]\w+(?=\()' out/report/repro.c | sort -u >>opencl.def
  x86_64-w64-mingw32-dlltool -d opencl.def -D OpenCL.dll -l libOpenCL.a
  x86_64-w64-mingw32-gcc-posix -Werror -I"$root/build-windows/include" out/report/repro.c -L. -lOpenCL -o repro.exe
  expect_exit_status 0 bash -c 'timeout 10 wine repro.exe; true'
  grep -q 'repro: clBuildProgram' log
  expect_no_match 'repro: done' log
}

# Windows resets a GPU after 2 s in one kernel, and the launch then fails with an error.
_check_gpu_reset() {
  echo 'kernel void k(global int *out) { out[get_global_id(0)] = clz(1); }' >k.cl
  (
    use_simulator '(?!)' '[{"do": "delay", "stage": "run", "when": "clz"}, {"do": "refuse", "stage": "run", "when": "clz"}]'
    export CLREDUCE_TEST_GPU=1
    expect_exit_status 3 clreduce check k.cl --device gpu0 --until error --stage run --no-ub-check --oracle "$oracle"
  )
  grep -q 'a launch did not terminate' log
}

# The checks share one test, because initializing Wine is slow.
windows_oracle_classifies_failures() {
  _start_wine
  _check_injected_faults
  _check_real_drivers
  _check_gpu_reset
  [ -z "$(find wine -name 'clreduce-*')" ]
}
