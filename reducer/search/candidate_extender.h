// Extends a candidate by the edits that its own edits enable, such as removing a type whose last use they removed.
//
// Each dependent edit would otherwise require a separate round. The extension is a rollout: it runs the passes on the
// candidate, applies the edits whose success probability is at least `minProbabilityRatioPerEdit`, and repeats.
#pragma once

#include "reducer/search/candidate_builder.h"
#include "reducer/search/posterior_samples.h"

namespace clreduce {

/// Returns `candidate` with further edits of the passes up to `lastGroup`, which lower its success probability under
/// `samples` by at most 30%. The edits are generated and validated with `frontend` and `options`.
Candidate extendCandidate(Frontend& frontend, const SearchOptions& options, const PosteriorSamples& samples,
                          PassGroup lastGroup, Candidate candidate);

} // namespace clreduce
