// The requests that FrontendClient sends to a frontend server. Each is about one test case, and names its response
// type. A response is a function of the test case, the settings and the request: it does not depend on which server
// computes it, or on that server's earlier requests.
#pragma once

#include "common/launch.h"
#include "oracle/header_lookup.h"
#include "passes/frontend/conformance_warnings.h"
#include "passes/frontend/dialect.h"
#include "passes/frontend/edit.h"
#include "passes/frontend/instrumentation/instrumented_sources.h"
#include "passes/frontend/origin.h"
#include "passes/frontend/validation_result.h"

#include <expected>
#include <variant>

namespace clreduce {

/// The reason why a frontend server did not respond.
enum class FrontendFailure : uint8_t {
  Crash,   ///< The server terminated, for example on a segmentation fault or at its memory limit.
  Timeout, ///< The server exceeded the CPU or wall-clock time limit of the request.
};

template <class Response> using FrontendResult = std::expected<Response, FrontendFailure>;

/// The settings that apply to all requests of one client.
struct FrontendSettings {
  Dialect dialect{};
  std::vector<std::string> protectedNames{}; ///< The names of the declarations that no edit may change.
  /// Distinguishes clients, so that a new one reads included files again instead of using another's cached AST.
  uint64_t clientId = 0;

  bool operator==(const FrontendSettings&) const = default;
  template <class Archive> void serialize(Archive& archive) { archive(dialect, protectedNames, clientId); }
};

/// The base of a request whose only input is the test case.
template <class ResponseType> struct ParameterlessRequest {
  using Response = ResponseType;

  template <class Archive> void serialize(Archive& /*archive*/) {}
};

/// Requests the diagnostics of the language's validator.
struct ValidateRequest : ParameterlessRequest<ValidationResult> {};
/// Requests the constructs that the validator accepts, but that are non-conforming or implementation-defined.
struct ConformanceWarningsRequest : ParameterlessRequest<std::vector<ConformanceWarning>> {};
/// Requests the encoded text of the test case in a canonical layout.
struct FormatRequest : ParameterlessRequest<std::string> {};
/// Requests the signatures of the kernels.
struct KernelsRequest : ParameterlessRequest<std::vector<Kernel>> {};
/// Requests the sources with run-time checks for undefined behaviour.
struct InstrumentRequest : ParameterlessRequest<InstrumentedSources> {};
/// Requests the macros that conditional directives test, which the compiler under test might predefine.
struct TestedMacrosRequest : ParameterlessRequest<std::vector<std::string>> {};
/// Requests the paths of all headers that the preprocessor reads.
struct IncludedPathsRequest : ParameterlessRequest<std::vector<std::string>> {};
/// Requests the headers that the preprocessor searches for, as one list for each translation unit.
struct HeaderLookupsRequest : ParameterlessRequest<std::vector<std::vector<HeaderLookup>>> {};
/// Requests the elements of FrontendSettings::protectedNames that the test case does not declare.
struct UnknownProtectedNamesRequest : ParameterlessRequest<std::vector<std::string>> {};

/// Requests the edits of one pass.
struct RunPassRequest {
  using Response = std::vector<Edit>;
  uint16_t passIndex = 0;
  bool hasAst = true; ///< False if Clang is known to crash or time out on the test case.
  /// True to request the edits that do not shrink the test case; false to request the shrinking edits.
  bool selectsGrowingEdits = false;

  template <class Archive> void serialize(Archive& archive) { archive(passIndex, hasAst, selectsGrowingEdits); }
};

/// Requests an edit that contains `replacements` and the further changes that keep the test case well-formed.
struct RepairPatchRequest {
  using Response = Edit;
  std::vector<Replacement> replacements;

  template <class Archive> void serialize(Archive& archive) { archive(replacements); }
};

/// Requests the source locations of `tokens`, which are token indices of the preprocessed test case.
struct TokenOriginsRequest {
  using Response = std::map<uint32_t, Origin>;
  std::vector<uint32_t> tokens;

  template <class Archive> void serialize(Archive& archive) { archive(tokens); }
};

/// Requests the builds that satisfy `dependencies`, which has one list for each rewrite of the preprocessed test case.
struct BuildConditionsRequest {
  using Response = BuildConditions;
  std::vector<std::vector<Dependency>> dependencies;

  template <class Archive> void serialize(Archive& archive) { archive(dependencies); }
};

/// Requests the LLVM assembly for `bitcode`. The response is empty if LLVM cannot parse `bitcode`. Ignores the test
/// case.
struct DisassembleBitcodeRequest {
  using Response = std::string;
  std::string bitcode;

  template <class Archive> void serialize(Archive& archive) { archive(bitcode); }
};

using FrontendRequest = std::variant<ValidateRequest, ConformanceWarningsRequest, FormatRequest, KernelsRequest,
                                     InstrumentRequest, TestedMacrosRequest, IncludedPathsRequest, HeaderLookupsRequest,
                                     UnknownProtectedNamesRequest, RunPassRequest, RepairPatchRequest,
                                     TokenOriginsRequest, BuildConditionsRequest, DisassembleBitcodeRequest>;

} // namespace clreduce
