# shellcheck shell=bash disable=SC2016,SC2154
# Tests that the output directories of earlier versions can be resumed, rechecked and used by exec. See test/released/README.md.

# VERSION: copies the data of that version into the working directory.
_copy_released_data() { cp -r "$root/test/released/$1/." .; }

# The data was written without these driver variables. Other values would invalidate its cached results.
_copy_7337b42_data() {
  _copy_released_data 7337b42
  unset RUSTICL_ENABLE LP_CL
}

_find_oclgrind_driver() { find /usr/lib /usr/local/lib -name liboclgrind-rt-icd.so -print -quit; }

# Resumes unfinished/, and checks that no candidate is much larger than the saved test case.
_expect_run_resumes() {
  expect_exit_status 1 clreduce recheck unfinished
  saved_token_count=$(get_json_value unfinished/result.json 'j["tokens"]["after"]')
  expect_exit_status 2 clreduce in/a.cl --device oclgrind -o unfinished --keep-names
  expect_exit_status 0 clreduce in/a.cl --device oclgrind -o unfinished -v
  grep -q '^Resuming from the best test case' log # A restart would reach the same result, so check the log.
  [ "$(grep -oP '^(kept|lost|late) \K\d+' log | sort -n | tail -1)" -le $((saved_token_count + 30)) ]
  expect_max_tokens 12 unfinished
}

# Resumes batch/, and checks that its completed reduction is not repeated.
_expect_batch_resumes() {
  expect_exit_status 1 clreduce recheck batch
  cp -r batch/cases saved_cases
  expect_exit_status 0 clreduce batch in --device oclgrind -o batch --no-report
  [ "$(get_json_value batch/summary.json 'j["status"], j["bugs"][0]["count"], len(j["passed"])')" = 'complete 2 1' ]
  [ "$(ls saved_cases)" = "$(ls batch/cases)" ]
  cmp saved_cases/b-*/result.json batch/cases/b-*/result.json
  expect_max_tokens 12 batch/cases/a-*
  # The migrated batch opens with the same reductions.
  expect_exit_status 0 clreduce batch in --device oclgrind -o batch --no-report
  [ "$(ls saved_cases)" = "$(ls batch/cases)" ]
}

released_0_1_0_result_rechecks_and_is_replaced() {
  _copy_released_data 0.1.0
  expect_exit_status 1 clreduce recheck finished
  grep -q 'still fails.*no original' log
  expect_exit_status 2 clreduce in/a.cl --device oclgrind -o finished
  expect_exit_status 0 clreduce in/a.cl --device oclgrind -o finished --force --no-report
}

released_0_1_0_unfinished_run_resumes() {
  _copy_released_data 0.1.0
  _expect_run_resumes
}

released_0_1_0_batch_resumes_after_run_with_fewer_inputs() {
  _copy_released_data 0.1.0
  expect_exit_status 0 clreduce batch in/c.cl --device oclgrind -o batch --no-report
  cp -r batch/cases saved_cases
  expect_exit_status 0 clreduce batch in --device oclgrind -o batch --no-report
  [ "$(ls saved_cases)" = "$(ls batch/cases)" ]
  cmp saved_cases/b-*/result.json batch/cases/b-*/result.json
}

released_0_1_0_batch_resumes() {
  _copy_released_data 0.1.0
  _expect_batch_resumes
}

released_0_1_0_capture_reduces() {
  _copy_released_data 0.1.0
  expect_exit_status 0 clreduce app.capture -o out --no-report
  expect_max_tokens 12 out
}

released_7337b42_result_rechecks_and_is_replaced() {
  _copy_7337b42_data
  expect_exit_status 1 clreduce recheck finished
  grep -q 'still fails.*the original and the reduced kernel' log
  expect_exit_status 2 clreduce in/a.cl --device oclgrind -o finished
  expect_exit_status 0 clreduce in/a.cl --device oclgrind -o finished --force --no-report
  [ ! -e finished/report/report.md ] # The stored manifest lists the report, so --force removes the report.
}

released_7337b42_unfinished_run_resumes() {
  _copy_7337b42_data
  _expect_run_resumes
  grep -q 'repro.c fails the same way' unfinished/report/report.md
}

released_7337b42_batch_resumes() {
  _copy_7337b42_data
  _expect_batch_resumes
}

released_7337b42_captured_launch_replays() {
  _copy_7337b42_data
  expect_exit_status 1 clreduce check launch.capture --device pocl --until wrong
  grep -q '^kind: pass' log
  # This driver compiles the literal 1234 as 0. The kernel stores that literal only for the captured arguments.
  simulator=$(dirname "$(command -v clreduce)")/libtest-simulator.so
  CLREDUCE_TEST_OCLGRIND=$(_find_oclgrind_driver) CLREDUCE_TEST_DROP=1234 \
    expect_exit_status 0 clreduce check launch.capture --device "$simulator" --until wrong
  grep -q '^kind: wrong' log
}

released_7337b42_spirv_result_rechecks_and_is_replaced() {
  _copy_7337b42_data
  expect_exit_status 1 clreduce recheck spirv
  grep -q 'still fails.*the original and the reduced kernel' log
  compiler='if spirv-dis {} | grep -q OpFDiv; then kill -SEGV $$; fi #'
  expect_exit_status 2 clreduce app/module.spvasm --command "$compiler" -o spirv
  expect_exit_status 0 clreduce app/module.spvasm --command "$compiler" -o spirv --force --no-report
  expect_max_tokens 13 spirv
}

released_7337b42_workaround_applies_under_exec() {
  _copy_7337b42_data
  OCL_ICD_VENDORS=$(_find_oclgrind_driver)
  export OCL_ICD_VENDORS
  expect_exit_status 1 clreduce recheck app.fixed/fix-1
  cd app || return
  expect_exit_status 139 test-host build -DN=1 fence.cl
  expect_exit_status 0 clreduce exec ../app.fixed -- test-host build -DN=1 fence.cl
  [ ! -s log ]
  expect_exit_status 139 clreduce exec ../app.fixed -- test-host build -DN=2 fence.cl
  echo >>fence.cl
  expect_exit_status 139 clreduce exec ../app.fixed -- test-host build -DN=1 fence.cl
}
