# shellcheck shell=bash disable=SC2016,SC2154
# Tests that an outcome is inconclusive unless outputs were compared, and that a reduced test case is as valid as its
# input.

_expect_kind() { # KIND SOURCE [OPTION...]: expects `check` of SOURCE on PoCL to print KIND and exit with 1.
  printf '%s\n' "$2" >k.cl
  expect_exit_status 1 clreduce check k.cl --device pocl --until wrong "${@:3}"
  grep -q "^kind: $1" log
}

_write_crashing_compiler() { # Writes ./compiler, which segfaults if the source matches its second argument.
  printf '#!/bin/sh\ngrep -qE "$2" "$1" && kill -SEGV $$\nexit 0\n' | write_executable compiler
}

check_is_inconclusive_if_no_written_value_is_compared() {
  _expect_kind inconclusive 'kernel void k(global ulong *o) { o[get_global_id(0)] = (ulong)o; }'
  _expect_kind inconclusive 'kernel void k(global int *o) { printf("%p\n", o); }' --global 1
  _expect_kind inconclusive 'typedef union { global int *p; ulong u; } U; kernel void k(global U *o, global int *p) { o->p = p; }' --global 1
  _expect_kind pass 'kernel void k(global ulong *o) { o[0] = (ulong)o; o[1] = 99; }' --global 1
  _expect_kind pass 'kernel void k(global int *o) { printf("%p\n", o); printf("%s\n", __FILE__); printf("%d\n", 7); }' --global 1
  _expect_kind pass 'kernel void k() {}'
}

check_is_inconclusive_if_the_reference_cannot_run() {
  _expect_kind inconclusive 'kernel void k(global int *o) { __asm__(""); *o = 1; }' --global 1
}

check_is_inconclusive_if_type_punning_is_suspected() {
  _expect_kind inconclusive 'kernel void k(global float *f) { float x = f[0]; *(int *)&x = 0; f[0] = x; }' --global 1
  grep -q 'may be undefined: k.cl:1' log
}

batch_lists_inconclusive_inputs() {
  echo 'kernel void k(global ulong *o) { o[get_global_id(0)] = (ulong)o; }' >k.cl
  expect_exit_status 0 clreduce batch k.cl --device pocl --until wrong -o out
  [ "$(get_json_value out/summary.json 'len(j["passed"]), len(j["inconclusive"])')" = '0 1' ]
  grep -q '1 are inconclusive' out/index.html
}

launch_dimensions_are_derived_from_call_graph() {
  local source='#define ROW 1
int get_row(void) { return get_global_id(ROW); }
kernel void fill(global int *o) { o[get_row() * 16 + get_global_id(0)] = 1; if (get_work_dim() != 2) o[1 << 20] = 1; }
kernel void scale(global int *o) { o[get_global_id(0)] *= 2; }'
  _expect_kind pass "$source" --kernel scale
  _expect_kind pass "$source" --kernel fill
}

include_cycle_is_a_source_error() {
  printf '#include "a.h"\nkernel void k(global int *p) { p[0] = 1; }\n' >k.cl
  printf '#include "b.h"\n' >a.h
  printf '#include "a.h"\n' >b.h
  expect_exit_status 1 clreduce k.cl --device oclgrind -o out
  grep -q 'correctly rejects.*nested too deeply' log
}

unusable_tmpdir_is_reported() {
  echo 'kernel void k(global int *p) { p[0] = clz(p[1]); }' >k.cl
  _write_crashing_compiler
  TMPDIR='' expect_exit_status 0 clreduce k.cl --command './compiler {} clz' -o out
  for directory in "$PWD/missing" "$PWD/k.cl"; do
    TMPDIR=$directory expect_exit_status 3 clreduce check k.cl --device oclgrind
    grep -q TMPDIR log
  done
}

oclgrind_signature_contains_unsupported_intrinsic() {
  echo 'kernel void k(global uint *p) { p[0] = p[1] << 1 | p[1] >> 31; }' >rotate.cl
  echo 'kernel void k(global uint *p) { p[0] = p[1] > p[2] ? p[1] - p[2] : 0; }' >subtract.cl
  expect_exit_status 0 clreduce check rotate.cl --device oclgrind --until error --global 1
  grep -q '^signature.*llvm.fshl' log
  expect_exit_status 0 clreduce check subtract.cl --device oclgrind --until error --global 1
  grep -q '^signature.*llvm.usub.sat' log
}

link_result_defines_each_symbol_once() { # PoCL defines `inline` as an empty macro, so its linker finds two definitions.
  echo 'inline int get_class(int code) { return code & 3; }
kernel void k(global int *codes) { codes[0] = get_class(codes[1]); }' >k.cl
  echo 'extern inline int get_class(int code) { return code & 3; }' >linked-1.cl
  : >k.link
  expect_exit_status 0 clreduce k.cl --device pocl --until error -o out --no-report
  grep -q inline out/reduced.cl out/linked-1.cl
  expect_exit_status 1 clreduce check out/reduced.cl --device oclgrind
  grep -q '^kind: pass' log
}

batch_detects_flaky_input() {
  write_executable compiler <<END
#!/bin/sh
echo >>"$PWD/count-\$(grep -oE 'clz|popcount' "\$1")"
grep -q clz "\$1" && [ \$((\$(wc -l <"$PWD/count-clz") % 2)) = 0 ] && kill -SEGV \$\$
grep -q popcount "\$1" && [ "\$(wc -l <"$PWD/count-popcount")" = 1 ] && kill -ABRT \$\$
exit 0
END
  echo 'kernel void k() { clz(1); }' >every_second_run.cl
  echo 'kernel void k() { popcount(1); }' >first_run_only.cl
  expect_exit_status 0 clreduce batch ./*.cl --command './compiler {}' --no-sandbox -j 1 --passes statements -o out --no-report
  [ "$(get_json_value out/summary.json 'len(j["passed"]), len(j["bugs"]), len(j["inconclusive"])')" = '0 1 1' ]
}

batch_counts_each_file_once() {
  mkdir in
  echo 'kernel void k(global int *out) { *out = 1; }' >in/k.cl
  expect_exit_status 0 clreduce batch in in/k.cl --device pocl --device oclgrind --stage build -o out
  [ "$(get_json_value out/summary.json 'j["inputs"], len(j["passed"])')" = '1 2' ]
  expect_no_match '\b2 (inputs|passed)' out/index.html log
}

_interrupt_when_file_exists() { # FILE COMMAND...: sends SIGINT to the command once FILE exists
  "${@:2}" >log 2>&1 &
  local reducer_pid=$! status=0
  until [ -e "$1" ]; do kill -0 $reducer_pid; sleep 0.05; done
  kill -INT $reducer_pid
  wait $reducer_pid || status=$?
  cat log
  [ $status = 130 ]
}

interrupted_hang_reduction_saves_result_that_exceeds_timeout() { # 4 calls to clz hang. 1 to 3 calls take 1.5 s, which exceeds the search timeout.
  write_executable compiler <<END
#!/bin/sh
case \$(grep -o clz "\$1" | wc -l) in
0) grep -q 'void k' "\$1" && [ -e "$PWD/was_slow" ] && touch "$PWD/ready" ;;
[123]) touch "$PWD/was_slow"; sleep 1.5 ;;
*) sleep 100 ;;
esac
exit 0
END
  { echo 'kernel void k(global int *p) {'; printf '  p[%d] = clz(p[0]);\n' {1..8}; echo '}'; } >k.cl
  local command=(clreduce k.cl --command './compiler {}' --no-sandbox --until hang --timeout 2s -j 1 -o out --no-report)
  _interrupt_when_file_exists ready "${command[@]}" --passes statements
  [ "$(grep -o clz out/reduced.cl | wc -l)" -ge 4 ]
  [ "$(get_json_value out/result.json 'j["failure"]["not_finished_after_seconds"] >= 2')" = True ]
  [ "$(grep -o clz out/unconfirmed/kernel.cl | wc -l)" -lt 8 ]
}

_write_module() {
  spirv-as --target-env spv1.0 -o k.spv - <<'END'
OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %kernel "k"
OpDecorate %counter Alignment 4242
%void = OpTypeVoid %uint = OpTypeInt 32 0 %pointer = OpTypePointer CrossWorkgroup %uint
%signature = OpTypeFunction %void %pointer
%workgroup = OpConstant %uint 2 %device = OpConstant %uint 1 %local_fence = OpConstant %uint 272 %relaxed = OpConstant %uint 0
%kernel = OpFunction %void None %signature %counter = OpFunctionParameter %pointer %entry = OpLabel
OpControlBarrier %workgroup %workgroup %local_fence
%old = OpAtomicIAdd %uint %counter %device %relaxed %device
%product = OpIMul %uint %old %old
%count = OpBitCount %uint %product
OpStore %counter %count
OpReturn OpFunctionEnd
END
  printf '#!/bin/sh\nod -An -v -tx4 "$1" | tr -d "\\n" | grep -qE "$2" && kill -SEGV $$\nexit 0\n' | write_executable compiler
}

_edit_module() { # PYTHON_STATEMENT: edits `words`, the list of the words of k.spv
  /usr/bin/python3 -c "import array
words = array.array('I', open('k.spv', 'rb').read()).tolist()
$1
open('k.spv', 'wb').write(array.array('I', words))"
}

_get_constant_operands() { # OPCODE: prints the values of the constant operands of OPCODE in out/reduced.spv
  spirv-dis --raw-id out/reduced.spv | awk -v opcode="$1" '
    $3 == "OpConstant" { values[$1] = $5 }
    $3 == "OpConstantNull" { values[$1] = 0 }
    $1 == opcode || $3 == opcode { for (i = 2; i <= NF; ++i) if ($i in values) printf "%s ", values[$i] }'
}

spirv_reduction_preserves_scopes_and_memory_semantics() {
  _write_module
  expect_exit_status 0 clreduce k.spv --command './compiler {} 000400e0' -o out --no-report
  [ "$(_get_constant_operands OpControlBarrier)" = '2 2 272 ' ]
  expect_exit_status 0 clreduce k.spv --command './compiler {} 000700ea' -o out --no-report --force
  [ "$(_get_constant_operands OpAtomicIAdd)" = '0 1 0 1 ' ]
}

module_with_unknown_instructions_is_reduced() { # Adds an unknown capability and decoration, and replaces the opcode of OpBitCount.
  _write_module
  _edit_module 'words[words.index(0x400cd)] = 0x41f40; words[words.index(4242) - 1] = 7999; words[5:5] = [0x20011, 7998]'
  expect_exit_status 0 clreduce k.spv --command './compiler {} 00041f40' -o out
  expect_no_match 'finds errors' log
  grep -q '!0x00041f40 %' out/reduced.spvasm
  grep -q '!0x00020011 !7998' out/reduced.spvasm
  expect_no_match 'OpIMul|OpAtomicIAdd|OpControlBarrier|!7999' out/reduced.spvasm
  grep -q 'not validated' out/report/report.md
  expect_exit_status 1 clreduce recheck out
}

unsupported_spirv_version_is_reported() {
  _write_module
  _edit_module 'words[1] = 0x20000'
  expect_exit_status 2 clreduce check k.spv --command './compiler {} .'
  grep -q 'version 2\.0' log
  printf '; Version: 1.7\nOpCapability Kernel\n' >k.spvasm
  expect_exit_status 2 clreduce check k.spvasm --command './compiler {} .'
  grep -q 'version 1\.7' log
}
