// Admission control for a batch: limits the number of concurrent reductions and the in-flight tests of each.
//
// The width of a search is its number of in-flight tests. A lower width discards fewer speculative tests, so the
// workers are divided between all unreduced inputs. The width increases only if too few inputs remain, or fit into
// memory, to occupy every worker.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace clreduce {

/// The resources that one reduction needs.
struct ReductionDemand {
  uint64_t memoryBytes = 0; ///< The expected memory use of the reduction in the clreduce process.
  bool isExclusive = false; ///< True if no other reduction may run concurrently.
  /// True if each test of the reduction may use the entire memory limit of a compile.
  bool isResourceLimitFailure = false;
};

/// A reduction that has started.
struct AdmittedReduction {
  ReductionDemand demand;
  /// The number of tests that the reduction keeps in flight, or 0 while it waits for another reduction.
  unsigned width = 0;
};

struct AdmissionPolicy {
  unsigned workerCount = 1;
  uint64_t memoryBytes = UINT64_MAX; ///< The memory limit for all reductions in the clreduce process.
  /// The number of compiles at the memory limit that fit into memory.
  unsigned maxResourceLimitReductions = 1;

  /// Returns true if a reduction with `demand` may run concurrently with `running`. Always true if `running` is empty.
  bool canStart(const ReductionDemand& demand, std::span<const AdmittedReduction> running) const;
  /// Returns the width of a reduction with `demand` that starts while `openInputCount` inputs, including its own, are
  /// not yet reduced.
  unsigned selectWidth(const ReductionDemand& demand, size_t openInputCount) const;
};

/// Returns the memory that the reduction of an input with `sourceBytes` of source and headers and `launchBytes` of
/// kernel arguments is expected to use in the clreduce process.
uint64_t estimateReductionBytes(uint64_t sourceBytes, uint64_t launchBytes);

} // namespace clreduce
