#include "reducer/interestingness/output_scalars.h"

#include "oracle/images.h"

#include <fmt/format.h>

#include <cmath>

namespace clreduce {
namespace {

double convertHalfToDouble(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

} // namespace

std::pair<std::vector<Parameter::Field>, uint64_t> getElementLayout(const Parameter& parameter,
                                                                    const Argument& argument) {
  if (parameter.kind != Parameter::Kind::Image) return {parameter.fields, parameter.size};
  return {
      {{0, getBytesPerPixel(argument) / getScalarSize(getChannelScalarType(argument)), getChannelScalarType(argument)}},
      getBytesPerPixel(argument)};
}

double OutputScalar::readValue(std::string_view bytes) const {
  if (type == Scalar::Half) return convertHalfToDouble(decodeNumber<uint16_t>(bytes, offset));
  return dispatchOnHostType(
      type, [&](auto zero) { return static_cast<double>(decodeNumber<decltype(zero)>(bytes, offset)); });
}

std::string OutputScalar::formatValue(std::string_view bytes) const {
  if (type == Scalar::Half) return fmt::to_string(readValue(bytes));
  return dispatchOnHostType(type,
                            [&](auto zero) { return fmt::to_string(decodeNumber<decltype(zero)>(bytes, offset)); });
}

void forEachOutputScalar(const Parameter& parameter, const Argument& argument,
                         const std::function<void(const OutputScalar&)>& visit) {
  const auto [fields, stride] = getElementLayout(parameter, argument);
  size_t scalarIndex = 0;
  for (uint64_t elementOffset = 0; elementOffset < argument.size; elementOffset += stride)
    for (size_t fieldIndex = 0; fieldIndex < fields.size(); ++fieldIndex) {
      const auto [fieldOffset, count, type] = fields[fieldIndex];
      const uint64_t end = std::min(elementOffset + fieldOffset + count * getScalarSize(type), argument.size);
      for (uint64_t offset = elementOffset + fieldOffset; offset + getScalarSize(type) <= end;
           offset += getScalarSize(type))
        visit({scalarIndex++, fieldIndex, offset, type});
    }
}

double computeScalarDistance(const OutputScalar& scalar, std::string_view left, std::string_view right) {
  if (scalar.getBytes(left) == scalar.getBytes(right)) return 0;
  const double leftValue = scalar.readValue(left);
  const double rightValue = scalar.readValue(right);
  if (std::isnan(leftValue) || std::isnan(rightValue))
    return std::isnan(leftValue) && std::isnan(rightValue) ? 0 : HUGE_VAL;
  // Different integers are at least 1 apart, even if both convert to the same double.
  return std::max(std::abs(leftValue - rightValue), scalar.isFloatingPoint() ? 0.0 : 1.0);
}

} // namespace clreduce
