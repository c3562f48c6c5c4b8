// Selects the sites of the preprocessed original at which to apply a workaround rewrite.
#pragma once

#include "passes/frontend/rewrite_groups.h"
#include "passes/frontend/top_level_declarations.h"
#include "reducer/fix/source_patch.h"

namespace clreduce {

using RewriteKey = RewriteGroups::key_type;
using RewriteSite = std::vector<Edit>; ///< A group of edits that change the same text of a file.
using RewriteSites = std::vector<RewriteSite>;

/// A set of rewrite sites to test. A large test case compiles slowly, so `pruning` deletes the functions that are
/// unreachable from both the kernels and the sites.
struct RewriteAttempt {
  RewriteSites sites; ///< The sites to rewrite, including the sites for earlier bugs.
  Edit pruning;
  bool isComplete = true; ///< False if `sites` contains only the sites that are reachable from a kernel.
};

/// Returns the edits of all `sites`.
std::vector<Edit> flattenSiteEdits(const RewriteSites& sites);

class RewritePlanner {
public:
  /// Plans rewrites of `preprocessed`, whose sites `patch` identifies. All arguments must outlive this object.
  RewritePlanner(FrontendClient& frontend, const TestCase& preprocessed, SourcePatch& patch);

  /// Returns up to two attempts for the rewrite `key`. The first has only the sites reachable from a kernel, because
  /// most compilers discard unreachable code early. The second has all sites. If `matchesAnyShape` is true, matches on
  /// only the pass and the variant of `key`.
  std::vector<RewriteAttempt> planAttempts(RewriteKey key, bool matchesAnyShape);
  /// Returns the preprocessed original with `sites` and `pruning` applied.
  TestCase buildCandidate(const RewriteSites& sites, const Edit& pruning) const;
  /// Returns true if Clang accepts `rewritten` with no diagnostics beyond those of the original.
  bool isValidTestCase(const TestCase& rewritten) const;

  /// Includes `sites`, which work around the bugs so far, in every later attempt.
  void setCommittedSites(RewriteSites sites) { committedSites_ = std::move(sites); }
  const RewriteSites& getCommittedSites() const { return committedSites_; }

private:
  RewriteSites findRewriteSites(RewriteKey key, bool matchesAnyShape);
  RewriteSites filterValidSites(const RewriteSites& sites, const Edit& pruning) const;
  Edit buildPruningEdit(const RewriteSites& sites) const;

  FrontendClient& frontend_;
  const TestCase& preprocessed_;
  SourcePatch& patch_;
  ValidationResult validation_;
  TopLevelDeclarations declarations_{preprocessed_};
  /// A lazily filled cache of the rewrites of each pass.
  std::map<uint16_t, RewriteGroups> rewritesByPass_;
  RewriteSites committedSites_;
};

} // namespace clreduce
