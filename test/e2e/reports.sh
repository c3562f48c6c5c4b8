# shellcheck shell=bash disable=SC2016,SC2154
# Tests that a report is accurate and complete, and lists exactly the private data that it contains.

# PATTERN [MESSAGE]: writes ./compiler, which prints MESSAGE and aborts if its input, without whitespace, matches PATTERN.
_write_aborting_compiler() {
  printf '%s\n' "$1" >crash_pattern
  write_executable compiler <<END
#!/bin/sh
tr -d ' \n' <"\$1" | grep -qP -f "$PWD/crash_pattern" && { echo "${2:-}" >&2; kill -ABRT \$\$; }
exit 0
END
}

# Writes ./compiler, which segfaults if the code that Clang generates calls `popcount`.
_write_code_generating_compiler() {
  write_executable compiler <<'END'
#!/bin/sh
clang-19 -x cl -target spir64 -O0 -S -emit-llvm -w "$1" -o k.ll || exit 1
grep -q 'call.*popcount' k.ll && kill -SEGV $$
exit 0
END
}

_print_private_list() { get_json_value "${1:-out}/result.json" '"; ".join(j["private"])'; }
_print_finding_line_numbers() { sed -n '/came from/,/^## Work/s/^- `k.cl:\([0-9]*\)`.*/\1/p' out/findings.md | paste -sd' '; }

report_ir_is_valid() {
  echo 'kernel void a(global int *b, float c) { if (__builtin_isnan(c) || __builtin_isinf(c)) ++*b; }' >k.cl
  expect_exit_status 0 clreduce k.cl -o out --passes names \
    --command 'clang-19 -g -grecord-command-line -I acme -target r600 -mcpu=cypress -O2 -S {}'
  llvm-as-19 out/report/kernel.ll -o /dev/null
  expect_no_match acme out/report
}

command_report_has_version_and_no_false_names() {
  echo 'kernel void k(global int *target, int memory) { local double limit[8193]; ++limit[memory]; }' >k.cl
  expect_exit_status 0 clreduce k.cl -j 1 -o out --passes names \
    --command 'timeout 60 clang-19 -target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2 -S {} -o k.s'
  grep -q "Version of .clang-19.*$(clang-19 -dumpversion)" out/report/report.md
  [ "$(_print_private_list)" = 'number 8193; command line, without its directories' ]
}

private_list_has_command_operands() {
  _write_aborting_compiler clz
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >k.cl
  expect_exit_status 0 clreduce k.cl -o out --passes names --command 'KEY=918273 ./compiler {} -DRATE=77 -o acme_out.s'
  _print_private_list | grep -q 'name RATE; number 77; value of the variable KEY=918273; file name acme_out.s$'
}

private_list_has_forced_include() {
  echo 'int acme_rate(float c) { return __builtin_isnan(c) || __builtin_isinf(c); }' >rates.h
  echo 'kernel void a(global int *b, float c) { if (__builtin_isnan(c) || __builtin_isinf(c)) ++*b; }' >k.cl
  expect_exit_status 0 clreduce k.cl -o out --passes names --command 'clang-19 -include rates.h -target r600 -mcpu=cypress -O2 -S {}'
  grep -q acme_rate out/report/kernel.ll
  _print_private_list | grep -q 'name acme_rate.*code of included files in kernel.ll'
}

private_list_ignores_driver_messages() {
  echo 'kernel void k(global int *out) { int program = 1; out[2] = program + vload2(0, (int *)0).y; }' >k.cl
  expect_exit_status 0 clreduce k.cl --device clover -o out
  expect_no_match '^ *private' log
  [ "$(get_json_value out/result.json 'j["private"]')" = '[]' ]
}

private_list_has_numbers_tables_and_names() {
  _write_aborting_compiler popcount
  cat >k.cl <<'END'
constant char key[] = {3, 1, 4, 1, 5};
kernel void k(global float4 *distance, int seed, int x509) {
  distance->rgba.x = popcount(seed) * 9.8f + 4700000 + 42 + key[x509] + SALT + sizeof("密钥") + get_global_id(0);
}
END
  expect_exit_status 0 clreduce k.cl --command './compiler {}' --passes comments -DSALT=500 --options='-acme-mode -cl-mad-enable' -o out
  expected='name key; name distance; name seed; name x509; number 9.8f; number 4700000; number 42; name SALT; string "密钥"'
  expected+='; table {3, 1, 4, 1, 5}; number 500; option -acme-mode; command line, without its directories'
  diff <(_print_private_list | sed 's/; /\n/g' | sort) <(sort <<<"${expected//; /$'\n'}")
}

private_list_has_module_data() {
  spirv-as --target-env spv1.0 -o k.spv - <<'END'
OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k "seed"
%int = OpTypeInt 32 0 %three = OpConstant %int 3 %round = OpConstant %int 5000 %array = OpTypeArray %int %three
%table = OpConstantComposite %array %three %round %three
%void = OpTypeVoid %type = OpTypeFunction %void %k = OpFunction %void None %type %start = OpLabel OpReturn OpFunctionEnd
END
  printf '#!/bin/sh\nspirv-dis "$1" | tr -d "\\n" | grep -q "seed.* 3 .* 5000.*Composite" && kill -SEGV $$\nexit 0\n' | write_executable compiler
  expect_exit_status 0 clreduce k.spv --command './compiler {}' --passes spirv-names -o out
  [ "$(_print_private_list)" = 'string seed; number 5000; table {3, 5000, 3}; command line, without its directories' ]
}

paths_with_spaces_are_redacted() {
  export SDK_HOME='/srv/top secret (old), v2/falcon'
  _write_aborting_compiler clz 'LLVM ERROR: no model in $SDK_HOME: see /srv/acme/big merger: or /srv/acme/plan b/osprey.h for details'
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >k.cl
  expect_exit_status 0 clreduce k.cl --command './compiler {}' -o out
  expect_no_match 'secret|falcon|acme|merger|osprey' out/report
  grep -qF 'no model in ...: see ...: or ... for details' out/report/report.md
}

relative_directories_are_redacted() {
  mkdir acme_merger falcon
  _write_aborting_compiler clz 'LLVM ERROR: $*'
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >k.cl
  expect_exit_status 0 clreduce k.cl -o out --passes names '--options=-isystem osprey' \
    --command "./compiler {} -I acme_merger --models=falcon '-Itop secret' -options '-Ikestrel -w' -o falcon/k.s"
  expect_no_match 'acme|falcon|secret|kestrel|osprey' out/report
  grep -q 'repro.sh fails the same way' log
}

reference_option_directories_are_redacted() {
  mkdir acme_secret
  echo 'kernel void k(global int *o) { o[0] = KEY; }' >k.cl
  expect_exit_status 0 clreduce k.cl --device oclgrind -DKEY=1 "--reference-options=-I$PWD/acme_secret -I falcon -UKEY -DKEY=918273" \
    --until wrong --global 1 --passes comments -o out
  expect_no_match 'acme_secret|falcon' out/report
  _print_private_list | grep -q 'name KEY.*number 918273'
}

batch_shows_private_data_after_resuming() {
  _write_aborting_compiler 'acme_ledger.*3237998131'
  echo 'kernel void k(global uint *acme_ledger) { acme_ledger[0] = 3237998131; }' >k.cl
  for _ in first resumed; do
    expect_exit_status 0 clreduce batch k.cl --command "$PWD/compiler {}" --passes comments -o out
    grep -q '^ *private .*name acme_ledger, number 3237998131' log
    grep -q 'name acme_ledger' out/index.html
    [ "$(get_json_value out/summary.json '"; ".join(j["bugs"][0]["private"])')" = "$(_print_private_list out/cases/*)" ]
  done
}

findings_quote_source_after_line_directive() {
  printf 'other\ntext\n' >other.cl
  printf '#line 70 "other.cl"\n#define HIGH(v) v.xyz.hi\n#line 1\nkernel void k(int3 b) {\n# 1 "/build/missing/k.cl"\n  HIGH(b);\n}\n' >k.cl
  expect_exit_status 0 clreduce k.cl --device pocl -o out
  grep -qF '`k.cl:6`: `HIGH(b);`' out/findings.md
  grep -qF '`k.cl:2`, the macro `HIGH`: `#define HIGH(v) v.xyz.hi`' out/findings.md
}

findings_ignore_discarded_function() {
  _write_code_generating_compiler
  cat >k.cl <<'END'
static void live(global int *p, int q) {
  if (q > 3) p[q] = p[1] * popcount(p[2] + q) + p[3];
}
static void dead(void) {
  popcount(1);
}
static void unused(void) { dead(); }
kernel void k(global int *p) {
  live(p, p[0]);
}
END
  expect_exit_status 0 clreduce k.cl --command './compiler {}' --passes linkage,declarations,statements -o out
  grep -q 'came from other code' out/findings.md
  [ "$(_print_finding_line_numbers)" = '1 2 8 9' ]
}

findings_ignore_constant_branch() {
  _write_code_generating_compiler
  printf 'kernel void k(global int *p) {\n  p[3] = p[1] * popcount(p[2] + 5) + p[4];\n  if (0) {\n    popcount(1);\n  }\n}\n' >k.cl
  expect_exit_status 0 clreduce k.cl --command './compiler {}' --passes unwrap,statements -o out
  [ "$(_print_finding_line_numbers)" = '1 2' ]
}

findings_name_each_cause() {
  _write_code_generating_compiler
  printf 'kernel void first(global int *p) {\n  *p = popcount(*p);\n}\nkernel void second(global int *p) {\n  *p = popcount(7);\n}\n' >k.cl
  expect_exit_status 0 clreduce k.cl --command './compiler {}' --passes declarations,statements -o out
  [ "$(_print_finding_line_numbers)" = '1 2 4 5' ]
  grep -q "clang-19.*$(clang-19 -dumpversion)" out/report/report.md
}
