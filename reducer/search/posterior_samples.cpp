#include "reducer/search/posterior_samples.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace clreduce {
namespace {

/// The prior expectation of the number of required tokens is `baseRequiredTokenCount`, plus
/// `requiredTokensPerRequiredToken` for each required token in the previous sample. Lower values make the first
/// candidates remove too many tokens, and higher values too few.
constexpr double baseRequiredTokenCount = 0.8, requiredTokensPerRequiredToken = 0.4;
/// The prior weight of a token that is known to be removable. It may become required after another deletion.
constexpr double removableTokenWeight = 0.1;
/// The probability that the failure still reproduces after a required token is replaced.
constexpr double substituteSuccessProbability = 0.3;

/// A seeded generator. The standard distributions are not used, since their output differs between libraries.
class RandomGenerator {
public:
  double drawUniform() { return static_cast<double>(engine_() >> 11) / 0x1p53; }
  size_t drawIndex(size_t size) { return engine_() % size; }

private:
  std::mt19937_64 engine_{1}; // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed): reproducible runs
};

/// Returns about `fraction` of the samples, selected deterministically from `seed`.
SampleMask selectPseudoRandomSamples(double fraction, uint64_t seed) {
  SampleMask samples;
  const size_t stride = (seed >> 16) % sampleCount | 1;
  for (size_t count = 0; static_cast<double>(count) + 0.5 < fraction * sampleCount; ++count)
    samples.set((seed + count * stride) % sampleCount);
  return samples;
}

} // namespace

/// Tokens or rewrites that occur in exactly the same negative results form one class, which is sampled as a unit. A
/// class is active if it contains a cause: a required token or a rejected rewrite.
class PosteriorSamples::GibbsSampler {
public:
  explicit GibbsSampler(PosteriorSamples& samples)
      : samples_(samples), activeCauseCounts_(samples.history_.getNegativeResults().size()) {
    createTokenClasses();
    createRewriteClasses();
    for (const TestHistory::NegativeResult& result : samples.history_.getNegativeResults())
      likelihoodRatios_.push_back(1 / std::min(result.leakProbability, 1.0));
  }

  void drawSamples() {
    // The number of sweeps that are discarded, so that the samples do not depend on the empty initial state.
    constexpr size_t burnInSweepCount = 20;
    constexpr size_t maxRelocationCount = 6; // Each relocation iterates over all classes.
    for (size_t sweep = 0; sweep < burnInSweepCount + sampleCount; ++sweep) {
      const double requiredTokenDensity =
          (baseRequiredTokenCount + requiredTokensPerRequiredToken * lastRequiredTokenCount_) /
          samples_.testCase_.getTokenCount();
      activeClasses_.clear();
      for (CauseClass& causeClass : classes_) {
        causeClass.expectedCauseCount = causeClass.rejectionRate + requiredTokenDensity * causeClass.tokenWeight *
                                                                       static_cast<double>(causeClass.tokens.size());
        causeClass.priorOdds = std::expm1(causeClass.expectedCauseCount);
        setActive(causeClass, false);
        const double odds = computePosteriorOdds(causeClass);
        if (random_.drawUniform() * (1 + odds) < odds) setActive(*activeClasses_.emplace_back(&causeClass), true);
      }
      for (size_t count = 0; count < std::min(activeClasses_.size(), maxRelocationCount); ++count)
        relocateCause(activeClasses_[random_.drawIndex(activeClasses_.size())]);
      lastRequiredTokenCount_ = 0;
      for (const CauseClass* causeClass : activeClasses_)
        drawCauses(*causeClass, sweep < burnInSweepCount ? std::nullopt : std::optional(sweep - burnInSweepCount));
    }
    std::ranges::sort(samples_.requiredTokens_);
  }

private:
  struct CauseClass {
    /// The indices of the negative results that contain the members of the class.
    std::vector<uint32_t> resultIndices{};
    std::vector<uint32_t> tokens{}; ///< The indices of the tokens in the class.
    /// The keys of the rewrites in the class, which all have the same prior.
    std::vector<EditKey> rewrites{};
    double tokenWeight = 1;
    double rejectionRate = 0, expectedCauseCount = 0, priorOdds = 0;
    bool isActive = false;
  };

  /// Partition refinement: each negative result splits every class that it intersects.
  void createTokenClasses() {
    const TestCase& testCase = samples_.testCase_;
    std::vector<uint32_t> partitionById(testCase.getNextTokenId());
    std::vector<std::vector<uint32_t>> resultsByPartition(1);
    uint32_t resultIndex = 0;
    for (const TestHistory::NegativeResult& result : samples_.history_.getNegativeResults()) {
      std::vector<uint32_t> splitPartitions(resultsByPartition.size());
      for (const uint32_t id : result.changes.tokenIds) {
        if (id >= partitionById.size()) continue;
        uint32_t& splitPartition = splitPartitions[partitionById[id]];
        if (splitPartition == 0) {
          splitPartition = static_cast<uint32_t>(resultsByPartition.size());
          std::vector<uint32_t> resultIndices = resultsByPartition[partitionById[id]];
          resultIndices.push_back(resultIndex);
          resultsByPartition.push_back(std::move(resultIndices));
        }
        partitionById[id] = splitPartition;
      }
      ++resultIndex;
    }
    for (const auto& resultIndices : resultsByPartition)
      for (const double weight : {1.0, removableTokenWeight})
        classes_.push_back({.resultIndices = resultIndices, .tokenWeight = weight});
    for (uint32_t token = 0; token < testCase.getTokenCount(); ++token) {
      const uint32_t id = testCase.getTokens()[token].id;
      classes_[2 * partitionById[id] + (samples_.history_.isKnownRemovable(id) ? 1 : 0)].tokens.push_back(token);
    }
    std::erase_if(classes_, [](const CauseClass& causeClass) { return causeClass.tokens.empty(); });
  }

  void createRewriteClasses() {
    using RateAndResults = std::pair<double, std::vector<uint32_t>>;
    std::map<EditKey, RateAndResults> propertiesByKey;
    uint32_t resultIndex = 0;
    for (const TestHistory::NegativeResult& result : samples_.history_.getNegativeResults()) {
      for (const ChangeSet::Rewrite& rewrite : result.changes.rewrites) {
        propertiesByKey[rewrite.key].first = samples_.history_.getPriorRejectionRate(rewrite);
        propertiesByKey[rewrite.key].second.push_back(resultIndex);
      }
      ++resultIndex;
    }
    std::map<RateAndResults, std::vector<EditKey>> keysByProperties;
    for (const auto& [key, properties] : propertiesByKey) {
      keysByProperties[properties].push_back(key);
      samples_.rejectingSamples_[key];
    }
    for (const auto& [properties, keys] : keysByProperties)
      classes_.push_back({.resultIndices = properties.second,
                          .rewrites = keys,
                          .rejectionRate = properties.first * static_cast<double>(keys.size())});
  }

  void setActive(CauseClass& causeClass, bool isActive) {
    if (std::exchange(causeClass.isActive, isActive) == isActive) return;
    for (const uint32_t resultIndex : causeClass.resultIndices) activeCauseCounts_[resultIndex] += isActive ? 1 : -1;
  }

  /// Returns the odds that `causeClass` is active. They grow with each negative result that no other class explains.
  double computePosteriorOdds(const CauseClass& causeClass) const {
    constexpr double maxOdds = 1e250; // The upper bound prevents an overflow when the odds are summed.
    double odds = causeClass.priorOdds;
    for (const uint32_t resultIndex : causeClass.resultIndices)
      if (activeCauseCounts_[resultIndex] == 0) odds = std::min(odds * likelihoodRatios_[resultIndex], maxOdds);
    return odds;
  }

  /// Replaces `activeClass` by a class that is drawn by posterior odds. Single flips would mix far more slowly.
  void relocateCause(CauseClass*& activeClass) {
    setActive(*activeClass, false);
    cumulativeOdds_.clear();
    double totalOdds = 0;
    for (const CauseClass& causeClass : classes_)
      cumulativeOdds_.push_back(totalOdds += causeClass.isActive ? 0 : computePosteriorOdds(causeClass));
    const auto chosen = std::ranges::upper_bound(cumulativeOdds_, random_.drawUniform() * totalOdds);
    if (chosen != cumulativeOdds_.end()) activeClass = &classes_[static_cast<size_t>(chosen - cumulativeOdds_.begin())];
    setActive(*activeClass, true);
  }

  /// Draws the causes within the active `causeClass` as the arrivals of a Poisson process, given that there is at least
  /// one. Stores them in the sample `sampleIndex`, which is unset during burn-in.
  void drawCauses(const CauseClass& causeClass, std::optional<size_t> sampleIndex) {
    const auto memberCount = static_cast<double>(causeClass.tokens.size() + causeClass.rewrites.size());
    const double expectedCount = causeClass.expectedCauseCount;
    for (double arrival = -std::log1p(random_.drawUniform() * std::expm1(-expectedCount)); arrival < expectedCount;
         arrival -= std::log1p(-random_.drawUniform())) {
      const auto member = static_cast<size_t>(std::min(arrival / expectedCount * memberCount, memberCount - 1));
      lastRequiredTokenCount_ += causeClass.tokens.empty() ? 0 : 1;
      if (!sampleIndex) continue;
      if (causeClass.tokens.empty())
        samples_.rejectingSamples_[causeClass.rewrites[member]].set(*sampleIndex);
      else
        samples_.requiredTokens_.emplace_back(causeClass.tokens[member], *sampleIndex);
    }
  }

  PosteriorSamples& samples_;
  std::vector<CauseClass> classes_;
  std::vector<CauseClass*> activeClasses_;
  std::vector<int> activeCauseCounts_; ///< The number of active classes in each negative result.
  /// For each negative result, the ratio of its likelihood with an active cause to its likelihood without one.
  std::vector<double> likelihoodRatios_;
  std::vector<double> cumulativeOdds_;
  double lastRequiredTokenCount_ = 1;
  RandomGenerator random_;
};

PosteriorSamples::PosteriorSamples(const TestHistory& history, const TestCase& testCase)
    : history_(history), testCase_(testCase) {
  GibbsSampler(*this).drawSamples();
}

PosteriorSamples::PosteriorSamples(const PosteriorSamples& original, const TestCase& testCase)
    : history_(original.history_), testCase_(testCase), rejectingSamples_(original.rejectingSamples_) {
  std::unordered_map<uint32_t, uint32_t> indexById;
  for (uint32_t token = 0; token < testCase.getTokenCount(); ++token) indexById[testCase.getTokens()[token].id] = token;
  for (const auto& [token, sampleIndex] : original.requiredTokens_)
    if (const auto entry = indexById.find(original.testCase_.getTokens()[token].id); entry != indexById.end())
      requiredTokens_.emplace_back(entry->second, sampleIndex);
  std::ranges::sort(requiredTokens_);
}

SampleMask PosteriorSamples::getRejectingSamples(const ChangeSet::Rewrite& rewrite) const {
  if (const auto entry = rejectingSamples_.find(rewrite.key); entry != rejectingSamples_.end()) return entry->second;
  return selectPseudoRandomSamples(-std::expm1(-history_.getPriorRejectionRate(rewrite)), rewrite.key);
}

const SampleMask& PosteriorSamples::getUninterestingSamples(const Opportunity& opportunity) const {
  const auto [entry, isNew] = cachedMasks_.try_emplace(opportunity.key);
  SampleMask& samples = entry->second;
  if (!isNew) return samples;
  if (opportunity.removesTokens() && !history_.isKnownSafe(opportunity.key))
    for (const Span span : opportunity.spans)
      for (auto required = std::ranges::lower_bound(requiredTokens_, std::pair<uint32_t, uint16_t>{span.first, 0});
           required != requiredTokens_.end() && required->first < span.end; ++required)
        samples.set(required->second);
  if (opportunity.edit.kind == EditKind::Replace && !rejectingSamples_.contains(opportunity.key))
    samples &= ~selectPseudoRandomSamples(substituteSuccessProbability, opportunity.key * 31 >> 7);
  if (opportunity.edit.kind != EditKind::Delete) samples |= getRejectingSamples(ChangeSet::Rewrite(opportunity));
  return samples;
}

SampleMask PosteriorSamples::getUninterestingSamples(const ChangeSet& changes) const {
  SampleMask samples;
  for (const auto& [token, sampleIndex] : requiredTokens_)
    if (std::ranges::binary_search(changes.tokenIds, testCase_.getTokens()[token].id)) samples.set(sampleIndex);
  for (const ChangeSet::Rewrite& rewrite : changes.rewrites) samples |= getRejectingSamples(rewrite);
  return samples;
}

bool PosteriorSamples::isKnownSafe(const Opportunity& opportunity) const {
  if (opportunity.edit.kind != EditKind::Delete) return history_.isKnownSafe(opportunity.key);
  const auto isRemovable = [&](uint32_t token) { return history_.isKnownRemovable(testCase_.getTokens()[token].id); };
  return std::ranges::all_of(opportunity.spans,
                             [&](Span span) { return isRemovable(span.first) && isRemovable(span.getLastIndex()); });
}

} // namespace clreduce
