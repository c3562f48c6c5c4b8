// Binary search over an integer constant, expressed as a set of independent candidate values.
#pragma once

#include <bit>
#include <cstdint>
#include <set>

namespace clreduce {

/// Returns the values to try instead of `value`, so that a threshold is found in a logarithmic number of compiles.
///
/// Each value clears one set bit of `value` and sets all lower bits. The values for the higher bits stay the same as
/// `value` decreases, so the search does not retest them. Small values are included too, since a failure is not always
/// monotonic in the constant.
inline std::set<uint64_t> getSmallerIntegers(uint64_t value) {
  std::set<uint64_t> candidates;
  for (const uint64_t smallValue : {0U, 1U, 2U, 4U, 8U})
    if (smallValue < value) candidates.insert(smallValue);
  for (uint64_t bit = std::bit_floor(value); bit != 0; bit >>= 1)
    if ((value & bit) != 0) candidates.insert((value ^ bit) | (bit - 1));
  if (value > 16 && std::has_single_bit(value)) candidates.insert(value / 2 - 1);
  // Halving the bit width reduces a huge constant faster than removing one bit per compile.
  for (int width = 4; width < std::bit_width(value); width *= 2) candidates.insert((uint64_t{1} << width) - 1);
  return candidates;
}

} // namespace clreduce
