// Copies the headers that a test case finds through `-I` options into a job, so that the job is self-contained.
#pragma once

#include "passes/frontend/frontend_client.h"

namespace clreduce {

/// Returns true if `testCase` or one of its headers has an #include whose file name is a macro. Resolving such an
/// #include requires the dialect of the compiler under test.
bool hasComputedIncludes(const TestCase& testCase);

/// Adds the headers that `testCase` may include to `job`, and rewrites the job's `-I` options to refer to the copies.
/// Uses `client` to resolve computed includes.
void addIncludedHeaders(FrontendClient& client, const TestCase& testCase, Job& job);

} // namespace clreduce
