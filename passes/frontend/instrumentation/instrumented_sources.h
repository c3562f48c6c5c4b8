#pragma once
// Instruments a test case for the reference run. Adds run-time checks for undefined behaviour (UB), and creates
// variants that expose a dependence on unspecified behaviour.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clreduce {

/// An aspect of execution that OpenCL leaves unspecified, so that it may differ between devices.
enum class NondeterminismSource : uint8_t {
  WorkItemOrder,
  LocalSize,
  Addresses,
  Rounding,
  SubGroups,
  PredefinedMacros
};

/// A variant of a test case that varies one source of nondeterminism. It is run `runCount` times, with the macro
/// `runIndexMacro` defined as the index of the run.
struct SourceVariant {
  static constexpr std::string_view runIndexMacro = "CLREDUCE_RUN";

  NondeterminismSource nondeterminism = NondeterminismSource::WorkItemOrder;
  std::string text;
  unsigned runCount = 0; ///< The number of runs; 0 if the instrumentation cannot vary this source of nondeterminism.

  template <class Archive> void serialize(Archive& archive) { archive(nondeterminism, text, runCount); }
};

/// The header that precedes the output of each printf call in `InstrumentedSources::printfDelimitedText` and in each
/// variant. It consists of `start`, an ID of the call site, and `end`.
struct PrintfHeader {
  static constexpr char start = '\x1E', end = '\x1F';
  /// The suffix that follows the call site ID if the call may print an address.
  static constexpr std::string_view addressSuffix = "p";
};

/// The instrumented versions of a test case. Each text is preprocessed, so that all compilers see the same tokens.
struct InstrumentedSources {
  /// The prefix of each line that a check prints. `LOCATION: DESCRIPTION` follows.
  static constexpr std::string_view undefinedBehaviorPrefix = "clreduce-undefined ";
  /// The prefix for a conservative check, which may also report a kernel whose behaviour is defined.
  static constexpr std::string_view suspectedBehaviorPrefix = "clreduce-suspected ";

  std::string uncheckedText; ///< The preprocessed text without checks; empty if Clang rejects the test case.
  std::string checkedText;   ///< The preprocessed text with checks for the UB that Oclgrind does not detect.
  /// The `LOCATION: DESCRIPTION` of an error, or of UB that is detected at compile time.
  std::string staticUbDiagnostic;
  std::vector<SourceVariant> variants;
  /// A copy of `uncheckedText` that prints `PrintfHeader`s; empty if the test case has no printf call.
  std::string printfDelimitedText;
  bool readsImages = false; ///< True if the kernel may call a read_image built-in.

  template <class Archive> void serialize(Archive& archive) {
    archive(uncheckedText, checkedText, staticUbDiagnostic, variants, printfDelimitedText, readsImages);
  }
};

class TokenStream;
struct Dialect;
/// Preprocesses `tokens` for `dialect`, and returns the instrumented versions. All are empty if preprocessing fails.
InstrumentedSources instrumentTestCase(const TokenStream& tokens, const Dialect& dialect);

} // namespace clreduce
