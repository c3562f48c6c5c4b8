# shellcheck shell=bash disable=SC2016,SC2154
# Tests against false positives. Two conforming devices may compute different outputs for these kernels, so a difference
# is not a miscompilation.

# PATTERN SOURCE [OPTION...]: expects `check` of SOURCE on PoCL to exit with 1, and to print a match of PATTERN.
_expect_no_miscompilation() {
  echo "$2" >k.cl
  expect_exit_status 1 clreduce check k.cl --device pocl --until wrong "${@:3}"
  grep -q "$1" log
}

out_of_range_conversion_is_not_a_miscompilation() {
  _expect_no_miscompilation 'k.cl:1: a conversion' \
    'kernel void k(global const float *a, global int *o) { size_t i = get_global_id(0); o[i] = convert_int(a[i] * 1e12f + 3e10f); }'
  grep -q 'behaviour is undefined' log
}

atomic_operation_order_is_not_a_miscompilation() {
  _expect_no_miscompilation 'of o, which depend on the order of work-items' \
    'kernel void k(global int *n, global int *o) { o[atomic_inc(n) & 1023] = get_global_id(0); }' --global 1024 --local 16
  expect_outcome pass run
}

driver_selected_local_size_is_not_a_miscompilation() {
  _expect_no_miscompilation 'of o, which depend on the local size' \
    'kernel void k(global int *o) { o[get_global_id(0)] = get_local_id(0); }' --global 64 --local 0
  expect_outcome pass run
}

amplified_rounding_error_is_not_a_miscompilation() {
  _expect_no_miscompilation 'of o, which depend on rounding' \
    'kernel void k(global const float *a, global float *o) {
  size_t i = get_global_id(0); float s = sin(a[i] * 12.9898f + i * 78.233f) * 43758.5453f; o[i] = s - floor(s); }'
  expect_outcome inconclusive run
}

pointer_value_is_not_a_miscompilation() {
  _expect_no_miscompilation 'of o, which depend on addresses' \
    'kernel void k(global const int *a, global ulong *o) { size_t i = get_global_id(0); o[i] = (ulong)(a + i); }'
  expect_outcome inconclusive run
}

restrict_violation_is_not_a_miscompilation() {
  _expect_no_miscompilation 'k.cl:1: the restrict pointer q' \
    '__attribute__((noinline)) int f(global int *restrict p, global int *restrict q) { *p = 1; *q = 2; return *p; }
kernel void k(global int *a, global int *o, int n) { size_t i = get_global_id(0); o[i] = f(a + i, a + i + (n - 16)); }'
  expect_outcome inconclusive run
}

out_of_range_vector_index_is_not_a_miscompilation() {
  _expect_no_miscompilation 'k.cl:1: .*vector' \
    'kernel void k(global int *o, int n) { int4 v = (int4)(1, 2, 3, 4); o[get_global_id(0)] = v[n - 11]; }'
  grep -q 'behaviour is undefined' log
}

miscompilation_is_detected_next_to_unspecified_output() { # Adds an atomic append to peak_stats.cl, which PoCL miscompiles.
  sed '0,/^\(__\)\?kernel/{/^\(__\)\?kernel/s/(/(global int *cursor, global int *slots, /}' "$examples/peak_stats.cl" |
    sed '$s/}/  slots[atomic_inc(cursor)] = get_global_id(0);\n}/' >peak_stats.cl
  sed '0,/^</s//<size=4 int fill=0>\n<size=65536 int fill=0>\n</' "$examples/peak_stats.sim" >k.sim
  expect_exit_status 0 clreduce check k.sim --device pocl --until wrong
  grep -qF 'out[0] is 11, expected 223' log
  grep -q '^left out: .* of slots, which depend on the order of work-items' log
  expect_no_match 'slots\[' log
}
