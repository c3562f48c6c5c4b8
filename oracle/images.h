#pragma once
// Conversions between image and sampler arguments and the constants of the OpenCL API.

#include "common/launch.h"

namespace clreduce {

/// The fields of a cl_image_desc that give an image's type and dimensions.
struct ImageShape {
  uint32_t type = 0;
  uint64_t width = 0, height = 0, depth = 0, layers = 0;

  /// Returns the shape for the image type of `parameter` and the extent of `argument`.
  static ImageShape fromArgument(const Parameter& parameter, const Argument& argument);
};

/// Returns the cl_mem_flags with which to create the image for `parameter`.
uint64_t getImageAccessFlags(const Parameter& parameter);
/// Sets the format of `image` to CL_RGBA, with a channel type that matches `image.type`.
void setDefaultImageFormat(Argument& image);
/// Returns the pixel size of `image` in bytes, or 0 if its format is unsupported.
uint64_t getBytesPerPixel(const Argument& image);
/// Returns the scalar type of one channel of `image`, which is used to compare pixels.
Scalar getChannelScalarType(const Argument& image);
/// Returns true if the channels of `image` are normalized integers, which a device may round in either direction.
bool isNormalized(const Argument& image);

/// The arguments of clCreateSampler.
struct SamplerModes {
  uint32_t normalized = 0, addressing = 0, filter = 0;

  /// Returns the modes that the OpenCL C sampler bit mask `bits` specifies.
  static SamplerModes fromBits(uint32_t bits);
  /// Returns the OpenCL C sampler bit mask for these modes.
  uint32_t toBits() const;
};

} // namespace clreduce
