#pragma once
// The Analyzer for SPIR-V modules.

#include "passes/frontend/analyzer.h"

namespace clreduce::spirv {

/// Returns an analyzer of `testCase`, which must be a module.
std::unique_ptr<Analyzer> createModuleAnalyzer(TestCase testCase);

} // namespace clreduce::spirv
