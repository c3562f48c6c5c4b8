# shellcheck shell=bash disable=SC2016,SC2154
# Tests that clreduce never deletes or overwrites the user's files, or results that it was not asked to replace.

_write_crashing_compiler_and_input() {
  printf '#!/bin/sh\ngrep -q rotate "$1" && kill -SEGV $$\nexit 0\n' | write_executable cc
  echo 'kernel void k(global int *p) { p[1] = rotate(p[0], 3); p[2] = 2; }' >k.cl
}

force_preserves_inputs_in_output_directory() {
  _write_crashing_compiler_and_input
  expect_exit_status 0 clreduce batch k.cl --command './cc {}' -o results --no-report
  inputs=(results/cases/*/reduced.cl)
  cp "${inputs[0]}" expected.cl
  expect_exit_status 0 clreduce batch "${inputs[@]}" --command './cc {}' -o results --force --no-report
  cmp expected.cl "${inputs[0]}"
}

force_preserves_untracked_files() {
  _write_crashing_compiler_and_input
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o results/cases/user_data --no-report
  mkdir -p results/state/logs
  echo user_data >results/state/logs/job.log
  cp results/cases/user_data/reduced.cl expected.cl
  expect_exit_status 0 clreduce batch k.cl --command './cc {}' -o results --force --no-report
  cmp expected.cl results/cases/user_data/reduced.cl
  [ "$(cat results/state/logs/job.log)" = user_data ]
}

reduction_preserves_batch_in_same_directory() {
  _write_crashing_compiler_and_input
  expect_exit_status 0 clreduce batch k.cl --command './cc {}' -o results --no-report
  cp -r results expected
  expect_exit_status 2 clreduce k.cl --command './cc {}' -o results --no-report
  grep -q 'results .* a batch' log
  diff -r expected results
}

large_launch_fits_in_memory() { # The buffers total 120 MB, which is within the documented limit.
  cp "$examples/guarded_barrier.cl" .
  printf '%s\n' guarded_barrier.cl k '8 1 1' '8 1 1' '<size=60000000 int fill=0 dump>' \
    '<size=60000000 int range=1:1:15000000>' '<size=4 int> 5' >k.sim
  ulimit -d 2000000
  expect_exit_status 0 clreduce check k.sim --device pocl --until segv
}

force_preserves_user_modified_files() {
  _write_crashing_compiler_and_input
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o out
  echo user_data >>out/report/report.md
  expect_exit_status 2 clreduce k.cl --command './cc {}' -o out --force
  grep -q 'has been changed' log
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o out --force --no-report
  grep -q user_data out/report/report.md
  [ ! -e out/report/kernel.cl ]
}

output_directory_of_another_command_is_rejected() {
  _write_crashing_compiler_and_input
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o reduction --no-report
  expect_exit_status 0 clreduce capture -o saved -- test-host build '' k.cl
  expect_exit_status 2 clreduce batch k.cl --command './cc {}' -o reduction --force
  expect_exit_status 2 clreduce capture -o reduction --force -- test-host build '' k.cl
  expect_exit_status 2 clreduce k.cl --command './cc {}' -o saved --force
  [ -s reduction/reduced.cl ]
  [ -s saved/program-1/source.cl ]
}

forced_capture_preserves_untracked_files() {
  _write_crashing_compiler_and_input
  expect_exit_status 0 clreduce capture -o saved -- test-host build '' k.cl
  echo user_data >saved/program-1/notes.txt
  expect_exit_status 0 clreduce capture -o saved --force -- test-host build '' k.cl
  [ -s saved/program-1/notes.txt ]
  [ ! -e saved/program-1/source.cl ]
}

force_does_not_follow_symbolic_links() {
  _write_crashing_compiler_and_input
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o out
  mv out/report moved_report
  ln -s ../moved_report out/report
  expect_exit_status 0 clreduce k.cl --command './cc {}' -o out --force --no-report
  [ -s moved_report/report.md ]
}
