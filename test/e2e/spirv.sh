# shellcheck shell=bash disable=SC2016,SC2154
# End-to-end tests with SPIR-V modules as input.

_expect_small_valid_module() {
  spirv-val "$1/reduced.spv"
  expect_max_tokens 50 "$1"
  spirv-as --preserve-numeric-ids --target-env spv1.0 "$1/reduced.spvasm" -o again.spv
  cmp -i 12 again.spv "$1/reduced.spv"
  [ "$(sed -n 's/^; Bound: //p' "$1/reduced.spvasm")" = $(($(grep -c ' = Op' "$1/reduced.spvasm") + 1)) ]
}

captured_module_report_contains_no_private_data() {
  mkdir 'secret directory'
  cp "$examples/heat_grid.cl" 'secret directory'
  VERSION=1.2 make-module "$PWD/secret directory/heat_grid.cl" k.spv -gline-tables-only
  spirv-dis k.spv | grep -vE 'OpModuleProcessed|Debug' >k.spvasm
  spirv-as --target-env spv1.0 k.spvasm -o k.spv # Clover accepts only SPIR-V 1.0.
  OCL_ICD_VENDORS=mesa.icd expect_exit_status 0 clreduce capture -o saved -- test-host module '' k.spv
  expect_exit_status 0 clreduce saved -o out
  _expect_small_valid_module out
  grep -q 'repro.c fails the same way' out/report/report.md
  grep -q 'OpEntryPoint Kernel' out/report/report.md
  expect_no_match -a 'secret|diffuse|default_model' out/report
  grep -qE 'heat_grid.cl:[0-9]+.*diffuse' out/findings.md
  expect_exit_status 1 clreduce recheck out
  grep -q 'the original and the reduced kernel' log
}

capture_preserves_specialization_constants() {
  skip_unless_installed pocl7
  spirv-as --target-env spv1.0 -o k.spv - <<'END'
OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k "k"
OpDecorate %size SpecId 7
%int = OpTypeInt 32 0 %size = OpSpecConstant %int 1 %void = OpTypeVoid %type = OpTypeFunction %void
%k = OpFunction %void None %type %start = OpLabel OpReturn OpFunctionEnd
END
  expect_exit_status 0 newer pocl7 clreduce capture -o saved -- test-host module -w k.spv
  expect_exit_status 0 clreduce saved --command 'if spirv-dis {} | grep -q 4242; then kill -SEGV $$; fi #' -o out
  grep -q 'OpSpecConstant.* 4242' out/reduced.spvasm
  grep -q 'private.*number 4242' log
  grep -q 'repro.sh fails the same way' out/report/report.md
}

binary_and_assembly_modules_work_with_each_target_kind() {
  mkdir in
  make-module "$examples/heat_grid.cl" in/a.spv
  make-module "$examples/splat.cl" in/b.spv
  expect_exit_status 0 clreduce batch in --device clover --oracle clreduce-oracle -o results --no-report
  _expect_small_valid_module results/cases/a-*
  grep -q OpEntryPoint results/index.html
  { printf '\xEF\xBB\xBF; caf\xE9\n'; spirv-dis --raw-id in/a.spv; } | sed 's/$/\r/' >'as text.spvasm'
  expect_exit_status 0 clreduce 'as text.spvasm' --device clover -o text --no-report
  cmp -i 12 text/reduced.spv results/cases/a-*/reduced.spv
  write_executable test.sh <<<$'#!/bin/sh\nspirv-dis a.spv | grep -q OpFDiv'
  expect_exit_status 0 clreduce in/a.spv --script ./test.sh -o script
  _expect_small_valid_module script
  expect_exit_status 1 clreduce check in/b.spv --command 'llvm-spirv-15 -r {} -o a.bc'
  grep -q 'kind: pass' log
}

invalid_module_reduction_introduces_no_validation_error() {
  make-module "$examples/heat_grid.cl" k.spv
  spirv-dis k.spv | sed '/= OpFunction /{x;/./!{s/.*/%stray = OpVariable %_ptr_Function_uint Function/p};x}' >k.spvasm
  expect_exit_status 0 clreduce k.spvasm --command 'if spirv-val {} 2>&1 | grep -q outside && spirv-dis {} | grep -q OpFDiv; then kill -SEGV $$; fi #' -o out
  grep -q 'rejects the module.*outside of a function' out/report/report.md
  grep -v 'OpVariable.*Function' out/reduced.spvasm | spirv-as --target-env spv1.0 - -o rest.spv
  spirv-val rest.spv
}

unsupported_module_is_rejected_with_cause() {
  make-module "$examples/heat_grid.cl" k.spv
  expect_rejection() { expect_exit_status "$1" clreduce "${@:3}" && grep -q -- "$2" log; }
  expect_rejection 3 'does not support SPIR-V' k.spv --device oclgrind
  expect_rejection 2 'fix requires OpenCL C source' fix k.spv --device clover
  expect_rejection 2 '--until wrong requires OpenCL C source' k.spv --device clover --until wrong
  for size in 2 20 1001 $(($(stat -c %s k.spv) - 4)) 4000 4004 4008; do
    head -c "$size" k.spv >truncated.spv
    expect_rejection 2 'file is not truncated' truncated.spv --device clover
  done
  echo 'OpCapability Shader OpMemoryModel Logical GLSL450' >shader.spvasm
  expect_rejection 2 'is a shader' shader.spvasm --device clover
  printf 'OpCapability Kernel\nOpNonsense' >bad.spvasm
  expect_rejection 2 'line 2' bad.spvasm --device clover
}
