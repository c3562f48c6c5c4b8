// The Analyzer for OpenCL C, which runs Clang and the source passes.
#pragma once

#include "passes/frontend/analyzer.h"

namespace clreduce {

/// Returns an analyzer of `testCase` under `settings`.
std::unique_ptr<Analyzer> createSourceAnalyzer(TestCase testCase, const FrontendSettings& settings);

} // namespace clreduce
