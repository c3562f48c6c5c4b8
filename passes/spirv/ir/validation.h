#pragma once
// Validates a SPIR-V module with spirv-val, and collects each distinct kind of error.

#include "passes/frontend/test_case.h"
#include "passes/frontend/validation_result.h"

namespace clreduce::spirv {

/// Returns the validation errors, warnings and imported symbols of the module in `testCase`.
ValidationResult validateModule(TestCase testCase);

} // namespace clreduce::spirv
