# shellcheck shell=bash disable=SC2016,SC2154
# Tests that private data is either removed from report/ or listed as private in the summary.

preserved_identifier_is_listed_as_private() {
  echo 'kernel void acme_kernel(global float4 *acme_prices) { acme_prices[0].x = acme_prices[1].xyz.hi.x; }' >k.cl
  expect_exit_status 0 clreduce k.cl --device pocl --keep acme_kernel -o out
  grep -E '^ *private' log | grep -q acme_kernel
}

paths_in_options_and_logs_are_redacted() {
  write_executable cc <<'END'
#!/bin/sh
case "$*" in *profile*) grep -q clz "$1" || exit 0 ;; *) exit 0 ;; esac
echo "LLVM ERROR: stuck in /usr/local/corp/home/someone/acme/x.h and /library/acme/y" >&2
kill -ABRT $$
END
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >k.cl
  expect_exit_status 0 clreduce k.cl --command './cc {}' --options=-profile=/home/someone/acme/p.dat -o out
  expect_no_match 'acme|someone' out/report
}

required_constant_is_listed_as_private() {
  printf '#!/bin/sh\ngrep -qiE "0xC0FFEE33|3237998131" "$1" && kill -SEGV $$\nexit 0\n' | write_executable cc
  echo 'constant uint key[] = {0x1234ABCD, 0xC0FFEE33}; kernel void k(global uint *p) { p[0] ^= key[p[1] & 1]; }' >k.cl
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o out
  grep -E '^ *private' log | grep -q 'number 0xC0FFEE33'
}

unneeded_environment_variable_is_omitted_from_report() {
  expect_exit_status 0 env OCLGRIND_BUILD_OPTIONS=-DACME_KEY=918273 clreduce "$examples/hash_table_fence.cl" --device oclgrind -o out
  expect_no_match 'ACME|918273' out/report
}

required_environment_variable_is_minimized_and_listed() {
  printf '#!/bin/sh\ncase $POCL_EXTRA_BUILD_FLAGS in *NEEDED*) grep -q clz "$1" && kill -SEGV $$ ;; esac\nexit 0\n' | write_executable cc
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >k.cl
  expect_exit_status 0 env POCL_EXTRA_BUILD_FLAGS='-DACME_KEY=918273 -DNEEDED_FLAG' clreduce k.cl --command './cc {}' -o out
  expect_no_match 'ACME|918273|RUSTICL' out/report
  grep -E '^ *private' log | grep -q NEEDED_FLAG
}

identifier_in_compiler_log_is_listed_as_private() {
  printf '#!/bin/sh\ngrep -q clz "$1" && { echo "last seen: acme_ledger"; kill -SEGV $$; }\nexit 0\n' | write_executable cc
  echo 'kernel void k(global int *acme_ledger) { *acme_ledger = clz(1); }' >k.cl
  expect_exit_status 0 clreduce k.cl --command './cc {}' --match seen -o out
  grep -E '^ *private' log | grep -q acme_ledger
}
