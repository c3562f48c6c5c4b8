#include "reducer/scheduler/result_cache.h"

#include "common/digest.h"
#include "common/encoding.h"

#include <mutex>

namespace clreduce {

ExecutionResult ResultCache::getOrCompute(const Target& target, const Job& job,
                                          const std::function<ExecutionResult()>& compute) {
  Entry& entry = entries_[{target, computeDigest(encode(job))}];
  const std::scoped_lock lock(entry.mutex);
  if (entry.result) return *entry.result;
  ExecutionResult result = compute();
  if (result.kind == OutcomeKind::Pass || result.kind == OutcomeKind::Error) entry.result = result;
  return result;
}

} // namespace clreduce
