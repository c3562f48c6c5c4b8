# shellcheck shell=bash disable=SC2154
# Run this test with test/e2e/run. It downloads 100 MB of packages, so scripts/test does not include it.

arm64_oracle_reduces_a_real_crash() {
  install-packages qemu-user
  "$root/scripts/build-oracle" arm64
  system=$(unpack arm64 oclgrind)
  driver=/usr/lib/oclgrind/liboclgrind-rt-icd.so
  expect_exit_status 0 clreduce "$examples/hash_table_fence.cl" --device "$system$driver" -o out \
    --oracle "qemu-aarch64 -L $system $root/build-arm64/clreduce-oracle"
  expect_max_tokens 12 out
  grep -q 'Operating system.*aarch64' out/report/report.md
}
