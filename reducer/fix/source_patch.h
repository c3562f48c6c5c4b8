// Converts rewrites of the preprocessed input into a patch of the user's files, and verifies the patch by preprocessing
// it again.
#pragma once

#include "reducer/fix/build_guard.h"
#include "reducer/fix/token_origins.h"

#include <functional>

namespace clreduce {

class PatchBuilder;

/// Creates patches of the user's sources and headers that are valid in every build configuration: a build that does not
/// satisfy a rewrite's dependencies compiles the original code.
class SourcePatch {
public:
  struct File {
    std::string before, after{};

    bool operator==(const File&) const = default;
    template <class Archive> void serialize(Archive& archive) { archive(before, after); }
  };
  struct Result {
    /// The patched files, keyed by test case part name or by absolute path.
    std::map<std::string, File> files;
    TestCase patched;
    BuildGuard guard{};
  };

  /// The caller's decision on a patch.
  enum class Verdict : uint8_t {
    Accepted,
    /// The compiler under test fails on the patched files, possibly because of the guard's style.
    CompilerFails,
    Rejected, ///< The patch is rejected for any other reason.
  };
  using PatchCheck = std::function<Verdict(const Result&)>;

  /// `preprocessed` is the preprocessor's output for `input`, and must outlive this object.
  SourcePatch(FrontendClient& frontend, const TestCase& input, const TestCase& preprocessed)
      : frontend_(frontend), preprocessed_(preprocessed), origins_(frontend, input, preprocessed) {}

  /// Returns `rewrites` grouped by site. Rewrites at one site change the same text of a file, and so must be applied
  /// together. Omits rewrites whose tokens have no origin in a file.
  std::vector<std::vector<Edit>> groupBySite(const std::vector<Edit>& rewrites);
  /// Returns a patch whose files preprocess to exactly the result of `rewrites`, or `std::nullopt` if none is found.
  /// `comment` is inserted above the changes. If `checkPatch` is set, it must accept the patch. The build guard uses
  /// token pasting, and falls back to static assertions if token pasting fails with Clang or the compiler under test.
  std::optional<Result> createPatch(const std::vector<Edit>& rewrites, const std::string& comment,
                                    const PatchCheck& checkPatch = {});

private:
  struct Request;
  struct CheckedPatch {
    Result patch;
    Verdict verdict;
  };

  std::optional<CheckedPatch> createPatchInStyle(const Request& request, BuildGuard::Style style);
  std::optional<Result> renderVerifiedPatch(const Request& request, PatchBuilder& builder, const BuildGuard& guard);

  FrontendClient& frontend_;
  const TestCase& preprocessed_;
  TokenOrigins origins_;
};

} // namespace clreduce
