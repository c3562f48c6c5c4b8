// The model of a launch whose results differ from those of the reference.
#pragma once

#include "reducer/reduce/failure_model.h"

namespace clreduce {

class WrongResultModel : public FailureModel {
public:
  bool needsResultComparison() const override { return true; }
};

} // namespace clreduce
