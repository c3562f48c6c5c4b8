#include "oracle/images.h"

#include <CL/cl.h>

#include <algorithm>
#include <map>

namespace clreduce {

namespace {

const std::map<uint32_t, Scalar>& getChannelTypeTable() {
  static const std::map<uint32_t, Scalar> types{
      {CL_SNORM_INT8, Scalar::Char},     {CL_SNORM_INT16, Scalar::Short},   {CL_UNORM_INT8, Scalar::UChar},
      {CL_UNORM_INT16, Scalar::UShort},  {CL_SIGNED_INT8, Scalar::Char},    {CL_SIGNED_INT16, Scalar::Short},
      {CL_SIGNED_INT32, Scalar::Int},    {CL_UNSIGNED_INT8, Scalar::UChar}, {CL_UNSIGNED_INT16, Scalar::UShort},
      {CL_UNSIGNED_INT32, Scalar::UInt}, {CL_HALF_FLOAT, Scalar::Half},     {CL_FLOAT, Scalar::Float}};
  return types;
}

/// The OpenCL API addressing modes, indexed by the value of the CLK_ADDRESS_ constant divided by 2.
constexpr std::array<uint32_t, 5> addressingModes{CL_ADDRESS_NONE, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP,
                                                  CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT};

} // namespace

ImageShape ImageShape::fromArgument(const Parameter& parameter, const Argument& argument) {
  const auto [first, second, third] = argument.extent;
  if (parameter.imageType == "1d") return {CL_MEM_OBJECT_IMAGE1D, first};
  if (parameter.imageType == "1d_array") return {CL_MEM_OBJECT_IMAGE1D_ARRAY, first, 0, 0, second};
  if (parameter.imageType == "2d_array") return {CL_MEM_OBJECT_IMAGE2D_ARRAY, first, second, 0, third};
  return parameter.imageType == "3d" ? ImageShape{CL_MEM_OBJECT_IMAGE3D, first, second, third}
                                     : ImageShape{CL_MEM_OBJECT_IMAGE2D, first, second};
}

uint64_t getImageAccessFlags(const Parameter& parameter) {
  return parameter.isOutput ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
}

void setDefaultImageFormat(Argument& image) {
  image.channelOrder = CL_RGBA;
  const auto found =
      std::ranges::find(getChannelTypeTable(), image.type, [](const auto& entry) { return entry.second; });
  image.channelType = found != getChannelTypeTable().end() ? found->first : 0;
}

uint64_t getBytesPerPixel(const Argument& image) {
  static const std::map<uint32_t, uint64_t> channelCounts{{CL_R, 1},         {CL_A, 1},    {CL_INTENSITY, 1},
                                                          {CL_LUMINANCE, 1}, {CL_RG, 2},   {CL_RA, 2},
                                                          {CL_RGBA, 4},      {CL_BGRA, 4}, {CL_ARGB, 4}};
  const bool isKnownFormat =
      channelCounts.contains(image.channelOrder) && getChannelTypeTable().contains(image.channelType);
  return isKnownFormat ? channelCounts.at(image.channelOrder) * getScalarSize(getChannelScalarType(image)) : 0;
}

Scalar getChannelScalarType(const Argument& image) { return getChannelTypeTable().at(image.channelType); }

bool isNormalized(const Argument& image) {
  return image.channelType >= CL_SNORM_INT8 && image.channelType <= CL_UNORM_INT16;
}

SamplerModes SamplerModes::fromBits(uint32_t bits) {
  const size_t addressingIndex = std::min<size_t>((bits & SamplerBits::addressMask) / 2, addressingModes.size() - 1);
  return {bits & SamplerBits::normalized, addressingModes[addressingIndex],
          static_cast<uint32_t>((bits & SamplerBits::linear) != 0 ? CL_FILTER_LINEAR : CL_FILTER_NEAREST)};
}

uint32_t SamplerModes::toBits() const {
  const auto addressingIndex =
      static_cast<uint32_t>(std::ranges::find(addressingModes, addressing) - addressingModes.begin());
  return (normalized != 0 ? SamplerBits::normalized : 0) | addressingIndex * 2 |
         (filter == CL_FILTER_LINEAR ? SamplerBits::linear : SamplerBits::nearest);
}

} // namespace clreduce
