# shellcheck shell=bash disable=SC2016,SC2154
# Tests that `fix` reports only what it has verified and resumes after interruption, and that `exec` reports each
# workaround that it does not apply.

# Writes k.cl, which crashes PoCL.
_write_swizzle_kernel() { echo 'kernel void k(global int *o, int4 w) { *o = w.xyz.hi.x; }' >k.cl; }

# BODY: prints a kernel with BODY and the signature that `test-host launch` expects.
_print_launch_kernel() {
  echo "kernel void k(global int *out, global const int *in, int n, local int *spare) { int i = get_global_id(0); $1 }"
}

_run_patch_command() { bash -c "$(sed -n 's/^  patch  *\(.*\)  (.*/\1/p' log | tail -1)" </dev/null; }

fix_fails_if_any_build_still_fails() {
  use_pocl
  _write_swizzle_kernel
  echo 'kernel void k(global int4 *o) { o->xyz.hi = 1; }' >unfixable.cl
  expect_exit_status 1 clreduce fix --no-report -o out -- sh -c 'test-host build "" k.cl unfixable.cl | cat'
  grep -q 'gets further, but still fails' log
  [ -d "$(grep -oP '^  fails .* of \K\S+' log)" ]
}

fix_repairs_two_wrong_results_of_a_passing_program() {
  use_simulator '\b(popcount|clz)\(in\[i\]\)'
  _print_launch_kernel 'out[i] = popcount(in[i]);' >a.cl
  _print_launch_kernel 'out[i] = clz(in[i]);' >b.cl
  expect_exit_status 0 clreduce fix --no-report -o out -- sh -c 'test-host launch "" a.cl; test-host launch "" b.cl'
  grep -q 'launches of 2 kernels agree' log
  _run_patch_command
  grep -q own_popcount a.cl
  grep -q own_clz b.cl
}

fix_combines_the_workarounds_for_two_kernels_of_one_source() {
  use_simulator '\b(popcount|clz)\(in\[i\]\)'
  { _print_launch_kernel 'out[i] = popcount(in[i]);' && _print_launch_kernel 'out[i] = clz(in[i]);' | sed 's/void k/void second/'; } >k.cl
  expect_exit_status 0 clreduce fix --no-report -o out -- test-host launch '' k.cl second
  grep -q 'launches of 2 kernels agree' log
  _run_patch_command
  [ "$(grep -cE 'own_(popcount|clz)\w*\(in' k.cl)" = 2 ]
}

fix_compares_each_changed_kernel() {
  use_simulator '\bpopcount\(\w+\)'
  echo 'int (count)(int x) { return popcount(x); }
kernel void first(global int *o) { o[get_global_id(0)] = count(7); }
kernel void second(global ulong *o) { o[get_global_id(0)] = count(7) + o[1 << 30]; }' >k.cl
  expect_exit_status 0 clreduce fix k.cl --kernel first --until wrong --no-report -o out
  grep -q 'checked .* first gave .* NOT compared (second: ' log
  [ "$(get_json_value out/result.json 'j["workaround"]["checked"]')" = build ]
}

fix_saves_launch_of_miscompiled_rewrite() {
  use_simulator '\bpopcount\b|\+\+ ?own_r'
  echo 'kernel void k(global int *o) { o[get_global_id(0)] = popcount(7); }' >k.cl
  expect_exit_status 1 clreduce fix k.cl --no-report -o out
  grep -q '^  rejected built-ins .* a wrong result' log
  expect_exit_status 0 clreduce check out/rejected-1/kernel.sim --until wrong
}

fix_rejects_a_patch_whose_launch_fails() {
  use_simulator '\bpopcount\b' '[{"do": "refuse", "stage": "run", "when": "own_popcount"}]'
  echo 'kernel void k(global int *o) { o[get_global_id(0)] = popcount(7); }' >k.cl
  expect_exit_status 1 clreduce fix k.cl --no-report -o out
  grep -q '^  rejected built-ins .* error in run' log
}

fix_preserves_macro_of_removed_option() {
  write_executable compiler <<<$'#!/bin/sh\ncase "$*" in *-cl-fast-relaxed-math*) grep -q clz "$1" && kill -SEGV $$ ;; esac\nexit 0'
  printf 'kernel void k(global long *o) {\n*o = clz(*o);\n#ifdef __FAST_RELAXED_MATH__\n++*o;\n#endif\n}\n' >k.cl
  expect_exit_status 0 clreduce fix k.cl --command './compiler {}' --options=-cl-fast-relaxed-math --no-report -o out
  [ "$(cat out/workaround.options)" = -D__FAST_RELAXED_MATH__=1 ]
}

patch_command_applies_to_sibling_directory() {
  mkdir 'my source' build
  (cd 'my source' && _write_swizzle_kernel)
  cd build || return
  expect_exit_status 0 clreduce fix '../my source/k.cl' --device pocl --stage build --no-report -o out
  _run_patch_command
  grep -q 'w.xyz.zz.x' '../my source/k.cl'
}

exec_matches_included_headers_and_reports_mismatches() {
  use_pocl
  mkdir -p project/include
  printf '#define NAME(x) <x.h>\n#include NAME(config)\n#if __has_include("extra.h")\n#endif\n' >project/k.cl
  echo 'kernel void k(global int *o, int4 w) { *o = w.xyz.hi.x; }' >project/include/config.h
  (cd project && expect_exit_status 0 clreduce fix --no-report -o out -- test-host build -Iinclude k.cl)
  mv project moved
  cd moved || return
  expect_exit_status 0 clreduce exec out -- test-host build -Iinclude k.cl
  [ ! -s log ]
  touch extra.h
  expect_exit_status 139 clreduce exec out -- test-host build -Iinclude k.cl
  grep -q 'not applied .* header extra.h' log
  rm extra.h
  echo >>include/config.h
  expect_exit_status 139 clreduce exec out -- test-host build -Iinclude k.cl
  grep -q 'not applied .* header config.h' log
  expect_exit_status 139 clreduce exec out -- test-host build '-Iinclude -DN' k.cl
  grep -q 'not applied .* other build options' log
  echo >>k.cl
  expect_exit_status 139 clreduce exec out -- test-host build -Iinclude k.cl
  grep -q 'not applied, because the program did not build the source' log
}

exec_preserves_driver_preprocessing() {
  use_pocl
  mkdir include
  printf '#pragma once\n#include "type.h"\nint third(vector w) { return w.xyz.hi.x; }\n' >include/third.h
  echo 'typedef int4 vector;' >include/type.h
  echo '#include "third.h"' >include/all.h
  # clreduce's Clang has this built-in function, but PoCL's Clang does not.
  printf '#include <third.h>\n#include <all.h>\n#if !__has_builtin(__builtin_elementwise_fma)\n' >k.cl
  _print_launch_kernel 'if (i == 0) printf("line %d\n", third((int4)__LINE__));' >>k.cl
  printf '#else\nkernel void k() { third(0); }\n#endif\n' >>k.cl
  expect_exit_status 0 clreduce fix --stage reload --no-report -o out -- test-host launch -Iinclude k.cl
  expect_exit_status 0 clreduce exec out -- test-host launch -Iinclude k.cl
  grep -q 'line 4' log
}

one_patch_fixes_all_builds_of_a_source() {
  use_pocl
  echo 'kernel void k(global T *o) { o->x = o[1].xyz.hi.x; }' >k.cl
  write_executable app <<<$'#!/bin/sh\ntest-host build -DT=int4 k.cl && test-host build -DT=float4 k.cl'
  expect_exit_status 0 clreduce fix --stage build --no-report -o out -- ./app
  _run_patch_command
  ./app
}

workarounds_accumulate_on_patched_header() {
  use_pocl
  mkdir first second
  echo 'int third(int4 w) { return w.xyz.hi.x; }' | tee first/third.h >second/third.h
  printf '#include "third.h" // see kernels/*.cl\nkernel void k(global int *o) { *o = third(1); } /* a */\n' >a.cl
  printf '#include "third.h"\nkernel void k(global int *o, int4 w) { *o = w.xyz.odd.x; }\n' >b.cl
  write_executable app <<<$'#!/bin/sh\ntest-host build -Ifirst a.cl b.cl && test-host build -Isecond a.cl'
  expect_exit_status 0 clreduce fix --stage build --no-report -o out -- ./app
  _run_patch_command
  ./app
}

buffer_that_is_written_through_a_cast_is_compared() {
  use_simulator 1234
  echo 'kernel void k(global const int *o) { ((global int *)o)[get_global_id(0)] = 1234; }' >k.cl
  expect_exit_status 0 clreduce check k.cl --until wrong
}

fix_of_a_file_resumes_after_sigkill() {
  echo 'kernel void k(global int *p) { p[1] = rotate(p[0], 3); }' >k.cl
  write_executable compiler <<END
#!/bin/sh
grep -qw rotate "\$1" && kill -SEGV \$\$
grep -q _rotate "\$1" && mkdir $PWD/searching 2>/dev/null && sleep 60
exit 0
END
  arguments=(fix k.cl --command './compiler {}' --no-sandbox --no-report -o out)
  clreduce "${arguments[@]}" &
  until [ -e searching ]; do sleep 0.1; done
  kill -KILL $! && { wait $! || true; }
  expect_exit_status 0 clreduce "${arguments[@]}"
  grep -q own_rotate out/workaround.patch
  expect_exit_status 2 clreduce "${arguments[@]}"
}

fix_of_a_program_resumes_and_failed_force_preserves_result() {
  use_pocl
  _write_swizzle_kernel
  # The second run of the program, which has the workaround, kills clreduce.
  write_executable app <<<$'#!/bin/sh\ntest-host build "" k.cl || exit\nmkdir killed 2>/dev/null && kill -KILL $PPID\nexit 0'
  expect_exit_status 137 clreduce fix --no-report -o out -- ./app
  expect_exit_status 0 clreduce fix --no-report -o out -- ./app
  expect_no_match Reducing log
  expect_exit_status 2 clreduce fix --no-report -o out -- ./app
  cp out/workaround.patch first.patch
  rmdir killed
  sed -i 's/\.x;/.x + 1;/' k.cl
  expect_exit_status 137 clreduce fix --force --no-report -o out -- ./app
  expect_exit_status 1 clreduce fix --force --no-report -o out -- true
  cmp out/workaround.patch first.patch
  expect_exit_status 0 clreduce fix --force --no-report -o out -- ./app
  expect_no_match staging log out/workaround.patch
  clreduce exec out -- ./app
  _run_patch_command
  ./app
}
