// The model of a run that exceeds the memory limit. Filling memory dominates its time, so the search first runs under a
// fraction of the limit, and then bisects its history for the last test case that exceeds the full limit.
#pragma once

#include "reducer/reduce/failure_model.h"

namespace clreduce {

class OutOfMemoryModel : public FailureModel {
public:
  bool dependsOnResourceLimit() const override { return true; }
  void calibrateLimits(TestConfig& config, const InputMeasurements& input) const override;
  void runPreliminarySearch(SearchDriver& driver) const override;
  bool impliesUserLimits(const TestConfig& config, const TestCase& /*testCase*/) const override {
    return config.searchLimits.memoryBytes >= config.userLimits.memoryBytes;
  }
  std::string_view getLimitOption() const override { return "--memory"; }
  bool allowsSpeculativeConfirmation() const override { return false; }
};

} // namespace clreduce
