#include "reducer/search/candidate_queue.h"

#include <algorithm>
#include <ranges>

namespace clreduce {
namespace {

/// The maximum success probability of a group member. A higher value would make too many group tests fail. The limit is
/// lower if `roundSize` exceeds 1, because a failed group then costs another round.
constexpr double maxMemberProbability = 0.2, maxMemberProbabilityInWideRound = 0.01;
/// The lower bound on the success probability that each member contributes to its group.
constexpr double minMemberProbability = 0.03;
/// The sum of the members' success probabilities at which a group is full.
constexpr double maxGroupProbability = 0.45;
/// The maximum number of candidates in all groups together, so that groups are smaller if there are more workers.
constexpr size_t maxGroupedCandidateCount = 32;
/// The maximum token count of a group. Above it, the driver's fixed overhead no longer dominates the compile time.
constexpr uint32_t maxGroupTokenCount = 1000;

bool canShareSource(const TestCase& testCase, const ValidationResult& validation) {
  return validation.canBeCombined && testCase.getTokenCount() <= maxGroupTokenCount / 3;
}

} // namespace

bool CandidateQueue::isEligibleForGroup(const Candidate& candidate, const Snapshot& snapshot) const {
  const bool isEnabled =
      test_.supportsGroupTests() && !groupTesting_.isFailureMasked && groupTesting_.savedCompileCount > 0;
  const bool isImprobable = candidate.successProbability <
                            (concurrency_.roundSize > 1 ? maxMemberProbabilityInWideRound : maxMemberProbability);
  return isEnabled && isImprobable && canShareSource(candidate.testCase, candidate.validation) &&
         canShareSource(snapshot.testCase, snapshot.validation) &&
         candidate.testCase.getOptions() == snapshot.testCase.getOptions();
}

void CandidateQueue::startGroup(Group& group) {
  std::vector<std::pair<const TestCase*, const ValidationResult*>> parts;
  for (const Candidate& member : group.members) parts.emplace_back(&member.testCase, &member.validation);
  group.pendingTest = parts.size() == 1 ? test_.startTest(group.members.front().testCase)
                                        : test_.startGroupTest(frontend_.combineTestCases(parts));
}

void CandidateQueue::collectGroup(const Snapshot& snapshot, CandidateGenerator& generator) {
  const size_t maxMemberCount = std::max<size_t>(1, maxGroupedCandidateCount / std::max(2U, concurrency_.windowSize));
  const size_t expectedCount = std::min<size_t>(concurrency_.roundSize, concurrency_.windowSize + 1 - groups_.size());
  std::vector<Candidate>& members = groups_.back().members;
  double probability = 0;
  uint32_t tokenCount = 0;
  while (members.size() < maxMemberCount && probability < maxGroupProbability && tokenCount < maxGroupTokenCount) {
    if (!deferredCandidate_) deferredCandidate_ = generator.generateCandidate(getCandidates(), expectedCount);
    if (!deferredCandidate_) return;
    const bool isEligible = isEligibleForGroup(*deferredCandidate_, snapshot);
    if (!isEligible && !members.empty()) return;
    members.push_back(*std::exchange(deferredCandidate_, std::nullopt));
    if (!isEligible) return;
    probability += std::max(members.back().successProbability, minMemberProbability);
    tokenCount += members.back().testCase.getTokenCount();
  }
}

void CandidateQueue::fillWindow(const Snapshot& snapshot, CandidateGenerator& generator) {
  // Drop the candidates of earlier snapshots whose tests have not started.
  const auto isStale = [&](const Candidate& candidate) { return candidate.base.get() != &snapshot; };
  if (deferredCandidate_ && isStale(*deferredCandidate_)) deferredCandidate_.reset();
  for (Group& group : groups_)
    if (!group.pendingTest) std::erase_if(group.members, isStale);
  std::erase_if(groups_, [](const Group& group) { return !group.pendingTest && group.members.empty(); });
  for (Group& group : groups_ | std::views::take(concurrency_.windowSize))
    if (!group.pendingTest) startGroup(group);

  while (groups_.size() < concurrency_.windowSize) {
    groups_.emplace_back();
    collectGroup(snapshot, generator);
    if (groups_.back().members.empty()) return groups_.pop_back();
    if (groups_.back().members.size() > 1 && !std::exchange(groupTesting_.isSelfTestStarted, true)) {
      // The self-test: a group that contains the snapshot must fail.
      const Candidate& member = groups_.back().members.front();
      const TestCase combined = frontend_.combineTestCases(
          {{&member.testCase, &member.validation}, {&snapshot.testCase, &snapshot.validation}});
      groups_.insert(groups_.end() - 1, {{}, test_.startGroupTest(combined)});
    }
    startGroup(groups_.back());
  }
}

std::vector<CandidateQueue::Group> CandidateQueue::splitGroup(std::vector<Candidate> members) const {
  const size_t memberCount = members.size();
  const bool testsEachAlone = memberCount <= 3 || groupTesting_.isFailureMasked || groupTesting_.savedCompileCount <= 0;
  std::vector<Group> subgroups(testsEachAlone ? memberCount
                                              : std::min<size_t>(memberCount, std::max(2U, concurrency_.windowSize)));
  for (size_t index = 0; index < memberCount; ++index)
    subgroups[index * subgroups.size() / memberCount].members.push_back(std::move(members[index]));
  return subgroups;
}

std::optional<std::vector<CandidateQueue::TestedCandidate>> CandidateQueue::finishRound() {
  std::vector<TestedCandidate> decided;
  std::vector<Group> subgroups;
  for (unsigned count = 0; count < concurrency_.roundSize && !groups_.empty() && groups_.front().pendingTest; ++count) {
    Group group = std::move(groups_.front());
    groups_.pop_front();
    const TestOutcome outcome = group.pendingTest();
    if (outcome == TestOutcome::Aborted) return std::nullopt;
    const bool hasFailed = outcome == TestOutcome::Interesting;
    const auto memberCount = static_cast<int>(group.members.size());
    if (memberCount == 0) {
      groupTesting_.isFailureMasked = !hasFailed;
      --groupTesting_.savedCompileCount;
    } else if (memberCount == 1 || (!hasFailed && !groupTesting_.isFailureMasked)) {
      groupTesting_.savedCompileCount += memberCount - 1;
      for (Candidate& member : group.members) decided.emplace_back(std::move(member), hasFailed);
    } else {
      --groupTesting_.savedCompileCount;
      for (Group& subgroup : splitGroup(std::move(group.members))) subgroups.push_back(std::move(subgroup));
    }
  }
  for (Group& subgroup : subgroups | std::views::reverse) groups_.push_front(std::move(subgroup));
  return decided;
}

std::vector<const Candidate*> CandidateQueue::getCandidates() const {
  std::vector<const Candidate*> candidates;
  for (const Group& group : groups_)
    for (const Candidate& member : group.members) candidates.push_back(&member);
  if (deferredCandidate_) candidates.push_back(&*deferredCandidate_);
  return candidates;
}

} // namespace clreduce
