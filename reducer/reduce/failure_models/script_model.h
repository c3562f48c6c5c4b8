// The model of a failure that the user's interestingness script detects.
#pragma once

#include "reducer/reduce/failure_model.h"

namespace clreduce {

class ScriptModel : public FailureModel {
public:
  /// Keeps the user's limits. A script may wait for a timeout of its own, so its run time on the input does not predict
  /// its run time on a candidate.
  void calibrateLimits(TestConfig& /*config*/, const InputMeasurements& /*input*/) const override {}
};

} // namespace clreduce
