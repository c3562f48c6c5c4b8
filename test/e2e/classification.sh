# shellcheck shell=bash disable=SC2016,SC2154
# Tests that outcomes are classified correctly, and that a reduction does not switch to a different bug.

_write_compiler_with_four_bugs() { # Writes ./cc, which has four distinct instruction selection failures.
  write_executable cc <<'END'
#!/bin/sh
_abort_with_message() { echo "LLVM ERROR: Cannot select: $1" >&2; kill -ABRT $$; }
grep -q clz "$1" && _abort_with_message 't5: i32 = ctlz t3'
grep -q sqrt "$1" && _abort_with_message 'intrinsic %llvm.sqrt'
grep -q exp2 "$1" && _abort_with_message 'intrinsic %llvm.exp2'
grep -q fma "$1" && _abort_with_message 't5: f32 = fma t3'
exit 0
END
}

reduction_preserves_unselectable_opcode() {
  _write_compiler_with_four_bugs
  echo 'kernel void k(global float *p) { p[0] = fma(p[1], p[2], p[3]); }
kernel void m(global int *q, int n) { for (int i = 0; i < n; i++) if (q[i] > 3) q[i] = clz(q[i + 1]) + n; }' >k.cl
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o out --no-report
  grep -q clz out/reduced.cl
}

batch_distinguishes_four_bugs() {
  _write_compiler_with_four_bugs
  mkdir in
  for call in 'clz(1)' 'sqrt(p[1])' 'exp2(p[1])' 'fma(p[1], p[2], p[3])'; do
    echo "kernel void k(global float *p) { p[0] = $call; }" >"in/${call%%(*}.cl"
  done
  expect_exit_status 0 clreduce batch in --command './cc {}' -o results --no-report
  [ "$(get_json_value results/summary.json 'len(j["bugs"])')" = 4 ]
}

signature_ignores_warnings() {
  write_executable cc <<'END'
#!/bin/sh
echo "k.cl:1:5: warning: unused variable 'error'" >&2
grep -q clz "$1" && { echo "ptxas fatal   : Unresolved extern function" >&2; exit 1; }
exit 0
END
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >k.cl
  expect_exit_status 0 clreduce check k.cl --command './cc {}' --until error
  grep -i signature log | grep -q Unresolved
}

signature_contains_opencl_error_code() {
  echo 'kernel void k(global int *o) { o[0] = 1; }' >k.cl
  expect_exit_status 0 clreduce check k.cl --device pocl --no-ub-check --until error --global 65536 --local 65536
  grep -qx 'signature: error in run: CL_INVALID_WORK_GROUP_SIZE' log
}

crash_caught_by_clang_driver_is_classified_as_segv() { # Clang's driver catches the crash and exits with status 1.
  echo 'kernel void k(int3 b) { b.xyz.hi; }' >k.cl
  expect_exit_status 0 clreduce check k.cl --command 'clang-15 -x cl -target spir64 -emit-llvm -c {} -o k.bc' --until segv
}

undeclared_identifier_is_not_an_ocloc_bug() {
  echo 'kernel void k(global int *o) { o[0] = nosuch; }' >k.cl
  expect_exit_status 1 clreduce k.cl --command 'ocloc compile -file {} -device tgllp -q' -o out
  grep -q "undeclared identifier 'nosuch'.* not a compiler bug" log
}

failed_launch_event_is_classified_as_error() { # The event status is -1, but clFinish returns CL_SUCCESS.
  skip_unless_installed pocl7
  echo 'kernel void a(global int *b) { b[get_global_id(0)] = 77 + get_num_sub_groups(); }' >k.cl
  expect_exit_status 0 newer pocl7 clreduce check k.cl --device cpu0 --no-ub-check --options=-cl-opt-disable --stage run \
    --until error --global 8 --local 4
}

single_precision_constant_option_is_not_a_miscompilation() { # Oclgrind ignores -cl-single-precision-constant.
  echo 'kernel void k(global long *o) { o[0] = (long)(16777216.0 + 1.0); }' >k.cl
  expect_exit_status 1 clreduce check k.cl --device pocl --options=-cl-single-precision-constant --until wrong --global 1
  expect_outcome pass run
}

quoted_macro_value_is_not_a_miscompilation() {
  echo 'kernel void k(global int *o) { o[0] = C; }' >k.cl
  expect_exit_status 1 clreduce check k.cl --device pocl --options="-DC='1'" --until wrong --global 1
  expect_outcome pass run
}

division_by_zero_is_not_classified_as_crash() { # The quotient is unspecified, and PoCL handles SIGFPE itself.
  echo 'kernel void k(global int *o, int z) { o[0] = 100 / z; }' >k.cl
  expect_exit_status 1 clreduce check k.cl --device pocl --stage run --global 1 --arg z=0 --no-ub-check --until crash
  expect_outcome pass run
}

create_library_link_option_is_not_a_failure() {
  echo 'kernel void k(global int *o) { o[0] = 1; }' >k.cl
  echo -create-library >k.link
  expect_exit_status 1 clreduce check k.cl --device clover
  expect_outcome pass link
}

_capture_with_build_flags() { # DIRECTORY FLAGS: captures a build that crashes PoCL only if FLAGS defines TRIGGER_CRASH.
  printf 'kernel void k(int3 b) {\n#ifdef TRIGGER_CRASH\n  b.xyz.hi;\n#endif\n}\n' >k.cl
  OCL_ICD_VENDORS=pocl.icd POCL_EXTRA_BUILD_FLAGS=$2 expect_exit_status 0 clreduce capture -o "$1" -- test-host build '' k.cl
}

batch_uses_environment_of_each_capture() {
  _capture_with_build_flags a -DFINE
  _capture_with_build_flags b -DTRIGGER_CRASH
  expect_exit_status 0 clreduce batch a b -o results --no-report
  [ "$(get_json_value results/summary.json 'len(j["bugs"]), len(j["passed"])')" = "1 1" ]
}

batch_repeats_triage_if_launch_changes() {
  mkdir in
  echo 'kernel void k(global int *o) { o[get_global_id(0)] = 1; }' >in/k.cl
  expect_exit_status 0 clreduce batch in --device pocl --stage run --arg o=0,0,0,0 --global 64 -o results
  [ "$(get_json_value results/summary.json 'len(j["passed"]), len(j["refused"])')" = "0 1" ]
  expect_exit_status 0 clreduce batch in --device pocl --stage run --arg o=0,0,0,0 --global 4 -o results
  [ "$(get_json_value results/summary.json 'len(j["passed"])')" = 1 ]
}

batch_repeats_triage_if_compiler_changes() {
  mkdir in
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >in/k.cl
  printf '#!/bin/sh\n' | write_executable cc
  expect_exit_status 0 clreduce batch in --command './cc {}' -o results --no-report
  _write_compiler_with_four_bugs
  expect_exit_status 0 clreduce batch in --command './cc {}' -o results --no-report
  [ "$(get_json_value results/summary.json 'len(j["bugs"])')" = 1 ]
}

stage_reload_does_not_launch_kernel() {
  expect_exit_status 1 clreduce check "$examples/guarded_barrier.sim" --device pocl --stage reload
  expect_outcome pass reload
}

different_build_errors_have_different_signatures() { # Oclgrind's build log starts with Clang's error count, which identifies no error.
  printf 'kernel void k(global float *p) { p[0] = __builtin_elementwise_sin(p[1]); }\n' >a.cl
  printf 'kernel void k(global int *p) { %s p[0] = 1; %s }\n' "$(printf '{%.0s' {1..300})" "$(printf '}%.0s' {1..300})" >b.cl
  expect_exit_status 0 clreduce check a.cl --device oclgrind --until error --match .
  grep -q '^signature: error in build: .*builtin' log
  expect_exit_status 0 clreduce check b.cl --device oclgrind --until error --match .
  grep -q '^signature: error in build: .*nesting' log
}

recheck_reuses_match_pattern() {
  echo 'kernel void k(global int *p) { p[0] = nothere; }' >k.cl
  expect_exit_status 0 clreduce k.cl --device oclgrind --match undeclared -o out --no-report
  expect_exit_status 1 clreduce recheck out
  grep -q '^still fails .*undeclared identifier' log
}

high_job_count_does_not_cause_oom() {
  /usr/bin/python3 -c "print('constant int t[] = {' + ','.join(str(i * 7919 % 99991) for i in range(10**6)) + '};')" >k.cl
  echo 'kernel void k(global int *p) { p[0] = t[p[1]]; }' >>k.cl
  expect_exit_status 0 clreduce batch k.cl --device pocl --stage build --until segv -j 96 -o results
  [ "$(get_json_value results/summary.json 'len(j["passed"])')" = 1 ]
}

missing_definition_is_not_a_compiler_bug() {
  echo 'int helper(int); kernel void k(global int *o) { o[0] = helper(1); }' >k.cl
  for device in pocl rusticl clover; do
    expect_exit_status 1 clreduce k.cl --device $device -o out
    grep -q 'does not define' log
  done
}

warning_as_error_is_not_a_compiler_bug() {
  echo 'kernel void k(global int *o) { o[0] == 1; }' >k.cl
  expect_exit_status 1 clreduce k.cl --device pocl --options=-Werror -o out
  grep -q Werror log
}

compile_error_with_any_exit_status_is_not_a_compiler_bug() {
  printf '#!/bin/sh\ngrep -q nosuch "$1" && { echo "unknown name"; exit 42; }\nexit 0\n' | write_executable cc
  mkdir in
  echo 'kernel void k(global int *o) { o[0] = nosuch; }' >in/k.cl
  expect_exit_status 1 clreduce in/k.cl --command './cc {}' -o out
  expect_exit_status 0 clreduce batch in --command './cc {}' -o results
  [ "$(get_json_value results/summary.json 'len(j["bugs"]), len(j["refused"])')" = "0 1" ]
}

ocloc_receives_build_options() {
  echo 'kernel void k(global int *o) { o[0] = A + B; }' >k.cl
  expect_exit_status 1 clreduce check k.cl -DA=1 -DB=2 --command 'ocloc compile -file {} -device tgllp -q'
  grep -q 'kind: pass' log
  expect_exit_status 1 clreduce check k.cl -DA=1 --command 'ocloc compile -file {} -device tgllp -options -DB=2'
  grep -q 'kind: pass' log
}

failed_reference_run_is_inconclusive() {
  echo 'kernel void k(global int *o) { o[get_global_id(0)] = o[1 << 20]; }' >k.cl
  expect_exit_status 1 clreduce check k.cl --device oclgrind --no-ub-check --reference oclgrind --until wrong
  grep -q '^kind: inconclusive' log
  grep -q 'the reference fails' log
}

recheck_tests_original_input() {
  _write_compiler_with_four_bugs
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]) + popcount(p[2]); }' >k.cl
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o out --no-report
  printf '#!/bin/sh\ngrep -q popcount "$1" && kill -SEGV $$\nexit 0\n' | write_executable cc
  expect_exit_status 1 clreduce recheck out
  grep -q 'the original .*, though not the reduced kernel' log
  rm -r out/original
  expect_exit_status 0 clreduce recheck out
  grep -q 'no original' log
}

recheck_ignores_stored_no_sandbox_option() {
  printf '#!/bin/sh\ntouch %s/marker\ngrep -q clz k.cl\n' "$PWD" | write_executable test.sh
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >k.cl
  expect_exit_status 0 clreduce k.cl --script test.sh -o out --no-report --no-sandbox
  rm marker
  expect_exit_status 1 clreduce recheck out
  grep -q '^still fails' log
  [ ! -e marker ]
  expect_exit_status 1 clreduce recheck out --no-sandbox
  [ -e marker ]
}
