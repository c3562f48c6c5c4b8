// The server side of a Language: computes the responses to the requests about one test case.
#pragma once

#include "passes/frontend/requests.h"
#include "passes/frontend/test_case.h"

namespace clreduce {

/// Owns one test case and its lazily parsed representations. Each overload of handleRequest() returns the response to
/// its request, which requests.h describes. The default implementations are for a language that lacks the feature.
class Analyzer {
public:
  virtual ~Analyzer() = default;

  virtual const TestCase& getTestCase() const = 0;

  virtual ValidationResult handleRequest(const ValidateRequest& request) = 0;
  virtual std::vector<ConformanceWarning> handleRequest(const ConformanceWarningsRequest& request) = 0;
  virtual std::string handleRequest(const FormatRequest& request) = 0;
  virtual std::vector<Edit> handleRequest(const RunPassRequest& request) = 0;
  virtual std::map<uint32_t, Origin> handleRequest(const TokenOriginsRequest& request) = 0;

  virtual Edit handleRequest(const RepairPatchRequest& request) { return {.replacements = request.replacements}; }
  virtual std::vector<Kernel> handleRequest(const KernelsRequest& /*request*/) { return {}; }
  virtual InstrumentedSources handleRequest(const InstrumentRequest& /*request*/) { return {}; }
  virtual std::vector<std::string> handleRequest(const TestedMacrosRequest& /*request*/) { return {}; }
  virtual std::vector<std::string> handleRequest(const IncludedPathsRequest& /*request*/) { return {}; }
  virtual std::vector<std::vector<HeaderLookup>> handleRequest(const HeaderLookupsRequest& /*request*/) { return {}; }
  virtual std::vector<std::string> handleRequest(const UnknownProtectedNamesRequest& /*request*/) { return {}; }
  virtual BuildConditions handleRequest(const BuildConditionsRequest& /*request*/) { return {}; }
};

} // namespace clreduce
