# shellcheck shell=bash disable=SC2016,SC2028,SC2154
# Tests that `fix` writes a patch that applies and avoids the bug, and that `exec` applies it only to matching builds.

patch_expands_header_macro_without_modifying_header() {
  cp -r "$examples/colour_grade.cl" "$examples/include" .
  flags=(-I include -DTILE=16 -DBINS=64 --device pocl)
  expect_exit_status 0 clreduce fix colour_grade.cl "${flags[@]}" -o out --no-report
  diff -r include "$examples/include"
  [ "$(grep -c '^[-+][^-+]' out/workaround.patch)" = 3 ]
  patch -p0 <out/workaround.patch
  grep -qF '((RGB(lab)).zz).x' colour_grade.cl
  diff -r include "$examples/include"
  expect_exit_status 1 clreduce check colour_grade.cl "${flags[@]}"
  grep -q 'kind: pass' log
}

patch_preserves_encoding_and_line_endings() {
  printf '\xef\xbb\xbf#define UPPER(v) (v).hi\r\n// caf\xe9\r\nkernel void k(global int *o, int4 w) {\r\n\to[get_global_id(0)] = UPPER(w).y + UPPER(w.xyz).x;\r\n}' >'my k.cl'
  expect_exit_status 0 clreduce fix 'my k.cl' --device pocl -o out --no-report
  patch -p0 <out/workaround.patch
  grep -aq 'UPPER(w).y' 'my k.cl'
  [ "$(grep -ac $'\r$' 'my k.cl')" = "$(wc -l <'my k.cl')" ]
  expect_exit_status 1 clreduce check 'my k.cl' --device pocl
}

fix_applies_one_rewrite_for_each_of_two_bugs() {
  echo 'kernel void k(global int *o, int4 w) { __asm__("" ::: "memory"); *o = w.xyz.hi.x; }' >k.cl
  expect_exit_status 0 clreduce fix k.cl --device oclgrind -o out --stage reload
  [ "$(get_json_value out/result.json 'sorted(j["workaround"]["rewrites"]), j["workaround"]["checked"]')" = "['fence', 'lanes'] build" ]
  [ -f out/report/report.md ]
  [ -f out/bug-2/report/report.md ]
}

fix_reports_that_no_workaround_exists() {
  echo 'kernel void k() { __asm__("nop"); }' >k.cl
  expect_exit_status 1 clreduce fix k.cl --device oclgrind -o out --no-report
  grep -q 'no patch' log
  [ ! -e out/workaround.patch ]
  expect_exit_status 2 clreduce exec out -- true
}

exec_applies_workaround_only_to_matching_build() {
  use_pocl
  cp -r "$examples/colour_grade.cl" "$examples/include" .
  cc "$examples/grade.c" -o grade -lOpenCL
  expect_exit_status 0 clreduce fix --no-report -- ./grade
  expect_exit_status 0 clreduce exec grade.fixed -- ./grade
  expect_exit_status 7 clreduce exec grade.fixed -- sh -c 'exit 7'
  expect_exit_status 139 clreduce exec grade.fixed -- test-host build '-I include -DTILE=8 -DBINS=64' colour_grade.cl
  echo >>include/colour.h
  expect_exit_status 139 clreduce exec grade.fixed -- ./grade
  patch -p0 <grade.fixed/workaround.patch
  ./grade
}

fix_compares_patched_kernel_with_original() {
  echo 'kernel void k(global int *o) { o[get_global_id(0)] += 1; printf("%s\n", o[100] ? "a" : "b"); }' >k.cl
  expect_exit_status 0 clreduce fix k.cl --device rusticl -o out --no-report
  [ "$(get_json_value out/result.json 'j["workaround"]["checked"]')" = run ]
}

exec_skips_workaround_if_headers_differ() {
  use_pocl
  mkdir A B
  echo 'kernel void one(int3 b) { b.xyz.hi; }' >A/c.h
  echo 'kernel void two(int3 b) { b.xyz.hi; }' >B/c.h
  echo '#include "c.h"' >k.cl
  expect_exit_status 0 clreduce fix k.cl -I A -I B -o out --no-report
  expect_exit_status 0 clreduce exec out -- test-host build '-I A -I B' k.cl
  expect_exit_status 139 clreduce exec out -- test-host build '-I B -I A' k.cl
  expect_exit_status 139 clreduce exec out -- test-host build '-I B' k.cl
  expect_exit_status 139 clreduce exec out -- test-host link '-I A -I B' k.cl
}
