// Unit tests of the admission policy of a batch.
#include "reducer/batch/admission.h"
#include "test/support/support.h"

namespace clreduce::test {

namespace {

/// Returns the widths of the reductions that `policy` starts at once, of `inputCount` inputs with `demand`.
std::vector<unsigned> getAdmittedWidths(const AdmissionPolicy& policy, const ReductionDemand& demand,
                                        size_t inputCount) {
  std::vector<AdmittedReduction> running;
  std::vector<unsigned> widths;
  while (running.size() < inputCount && policy.canStart(demand, running)) {
    widths.push_back(policy.selectWidth(demand, inputCount));
    running.push_back({demand, widths.back()});
  }
  return widths;
}

} // namespace

TEST_CASE("a batch divides the workers between the open inputs") {
  CHECK(getAdmittedWidths({.workerCount = 16}, {}, 1000) == std::vector<unsigned>(12, 2));
  CHECK(getAdmittedWidths({.workerCount = 16}, {}, 4) == std::vector<unsigned>(4, 4));
  CHECK(getAdmittedWidths({.workerCount = 16}, {}, 1) == std::vector<unsigned>{16});
  CHECK(getAdmittedWidths({.workerCount = 1}, {}, 5) == std::vector<unsigned>{1});
}

TEST_CASE("a batch runs fewer, wider reductions if memory limits their number") {
  const AdmissionPolicy policy{.workerCount = 16, .memoryBytes = 1000, .maxResourceLimitReductions = 2};
  CHECK(getAdmittedWidths(policy, {.memoryBytes = 250}, 100) == std::vector<unsigned>(4, 4));
  CHECK(getAdmittedWidths(policy, {.memoryBytes = 5000}, 100) == std::vector<unsigned>{16});
  CHECK(getAdmittedWidths(policy, {.isResourceLimitFailure = true}, 100) == std::vector<unsigned>(2, 8));
}

TEST_CASE("an exclusive reduction runs alone") {
  const AdmissionPolicy policy{.workerCount = 16};
  CHECK(!policy.canStart({.isExclusive = true}, std::vector<AdmittedReduction>{{{}, 2}}));
  CHECK(!policy.canStart({}, std::vector<AdmittedReduction>{{{.isExclusive = true}, 2}}));
}

} // namespace clreduce::test
