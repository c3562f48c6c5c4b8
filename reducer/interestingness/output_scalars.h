// Iterates over the scalar values in a kernel's output buffers and images.
#pragma once

#include "common/launch.h"

#include <functional>

namespace clreduce {

/// Returns the fields of one element of `argument`, which is passed as `parameter`, and the element's size in bytes.
std::pair<std::vector<Parameter::Field>, uint64_t> getElementLayout(const Parameter& parameter,
                                                                    const Argument& argument);

/// The location and type of one scalar in an output.
struct OutputScalar {
  size_t index = 0; ///< The index of this scalar among all scalars of the output.
  size_t fieldIndex = 0;
  uint64_t offset = 0;
  Scalar type = Scalar::UChar;

  /// Returns the value of this scalar in the output `bytes`.
  double readValue(std::string_view bytes) const;
  /// Returns the value of this scalar in the output `bytes` as text, without loss of precision.
  std::string formatValue(std::string_view bytes) const;
  /// Returns the part of the output `bytes` that stores this scalar.
  std::string_view getBytes(std::string_view bytes) const { return bytes.substr(offset, getScalarSize(type)); }
  bool isFloatingPoint() const { return type >= Scalar::Float; }
};

/// Calls `visit` for each scalar of `argument`, which is passed as `parameter`, in address order. Skips padding.
void forEachOutputScalar(const Parameter& parameter, const Argument& argument,
                         const std::function<void(const OutputScalar&)>& visit);

/// Returns the absolute difference of `scalar` between the outputs `left` and `right`. The difference is zero between
/// two NaNs, and infinite between a NaN or an infinity and any other value.
double computeScalarDistance(const OutputScalar& scalar, std::string_view left, std::string_view right);

} // namespace clreduce
