#pragma once
// The description of a kernel launch: the kernel's signature, the NDRange and the argument values.

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace clreduce {

/// The scalar types of OpenCL C.
enum class Scalar : uint8_t { Char, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double, Half };
inline constexpr std::array<std::string_view, 11> scalarNames{"char", "uchar", "short", "ushort", "int", "uint",
                                                              "long", "ulong", "float", "double", "half"};

/// Returns the OpenCL C spelling of `type`.
inline std::string_view getScalarName(Scalar type) { return scalarNames.at(static_cast<size_t>(type)); }

/// Calls `action` with a zero of the C++ type that corresponds to `type`, and returns its result. `half` is represented
/// by its bits, as uint16_t.
template <class Action> auto dispatchOnHostType(Scalar type, Action action) {
  switch (type) {
  case Scalar::Char: return action(int8_t{});
  case Scalar::UChar: return action(uint8_t{});
  case Scalar::Short: return action(int16_t{});
  case Scalar::Int: return action(int32_t{});
  case Scalar::UInt: return action(uint32_t{});
  case Scalar::Long: return action(int64_t{});
  case Scalar::ULong: return action(uint64_t{});
  case Scalar::Float: return action(float{});
  case Scalar::Double: return action(double{});
  default: return action(uint16_t{});
  }
}

/// Returns the size of `type` in bytes.
inline size_t getScalarSize(Scalar type) {
  return dispatchOnHostType(type, [](auto zero) { return sizeof zero; });
}

/// Returns the `Number` that is stored at `offset` in `bytes`, in host byte order. Does not check bounds.
template <class Number> Number decodeNumber(std::string_view bytes, size_t offset) {
  Number number{};
  std::memcpy(static_cast<void*>(&number), bytes.data() + offset, sizeof number);
  return number;
}

/// Returns the bytes of `number` in host byte order.
template <class Number> std::string encodeNumber(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

using Range = std::array<uint64_t, 3>;

/// Returns the product of the three dimensions of `range`.
inline uint64_t computeVolume(const Range& range) { return range[0] * range[1] * range[2]; }

/// A kernel parameter, with the properties that a host program needs to set it.
struct Parameter {
  enum class Kind : uint8_t { Buffer, Local, Value, Image, Sampler, Unsupported };
  /// `count` consecutive scalars at the byte offset `offset`. Bytes outside all fields are padding.
  struct Field {
    uint64_t offset = 0, count = 1;
    Scalar type = Scalar::UChar;
    template <class Archive> void serialize(Archive& archive) { archive(offset, count, type); }
  };

  std::string name;
  Kind kind = Kind::Unsupported;
  bool isOutput = false;
  uint64_t size = 1; ///< The size in bytes of the value, or of one buffer element.
  std::vector<Field> fields{};
  std::string imageType{};      ///< The image type, such as `2d_array`.
  bool forbidsAliasing = false; ///< True for a `restrict` or `constant` pointer.

  template <class Archive> void serialize(Archive& archive) {
    archive(name, kind, isOutput, size, fields, imageType, forbidsAliasing);
  }
};

/// A kernel's signature, and the properties that constrain its launch.
struct Kernel {
  std::string name;
  std::vector<Parameter> parameters{};
  Range requiredWorkGroupSize{}; ///< The reqd_work_group_size attribute, or all zeros if there is none.
  unsigned dimensionCount = 1;   ///< The number of NDRange dimensions that the source queries.
  bool usesProgramState = false; ///< True if the kernel uses a variable that persists between launches.

  template <class Archive> void serialize(Archive& archive) {
    archive(name, parameters, requiredWorkGroupSize, dimensionCount, usesProgramState);
  }
};

/// The value of a kernel argument. A sampler is stored as its OpenCL C bit mask; see SamplerBits.
struct Argument {
  Scalar type = Scalar::UChar; ///< The element type used to print `bytes`.
  uint64_t size = 0;           ///< The argument size in bytes, or 0 for a null pointer.
  std::string bytes{};         ///< The argument's initial contents. Empty for local memory.
  /// The image dimensions. For an image array, the layer count follows the other dimensions.
  Range extent{};
  uint32_t channelOrder = 0, channelType = 0;
  /// The ID of the buffer that several arguments point into, or 0 for a separate buffer.
  uint32_t sharedBufferId = 0;
  uint64_t sharedOffset = 0; ///< The offset of `bytes` in the shared buffer.

  void detachFromSharedBuffer() { sharedBufferId = 0, sharedOffset = 0; }

  /// Omits `sharedBufferId` and `sharedOffset`, because stored batches contain a digest of this encoding.
  /// Launch::serialize encodes them instead.
  template <class Archive> void serialize(Archive& archive) {
    archive(type, size, bytes, extent, channelOrder, channelType);
  }
};

/// The NDRange of a launch: global size, local size and global offset.
struct Geometry {
  /// If `local` is all zeros, the driver chooses the local size.
  Range global{1, 1, 1}, local{1, 1, 1};

  Range offset{};

  /// Returns the smallest `work_dim` that covers every dimension with a global size above 1 or a non-zero offset.
  unsigned getDimensionCount() const {
    const auto usesDimension = [&](size_t dimension) { return global[dimension] > 1 || offset[dimension] > 0; };
    return usesDimension(2) ? 3 : 1 + static_cast<unsigned>(usesDimension(1));
  }
  template <class Archive> void serialize(Archive& archive) { archive(global, local, offset); }
};

/// One invocation of a kernel.
struct Launch {
  Kernel kernel;
  Geometry geometry{};
  std::vector<Argument> arguments{}; ///< The argument for each kernel parameter.

  template <class Archive> void serialize(Archive& archive) {
    archive(kernel, geometry, arguments);
    for (Argument& argument : arguments) archive(argument.sharedBufferId, argument.sharedOffset);
  }
};

/// The size limit of one argument. A higher limit costs memory and transfer time in every job; a lower one rejects more
/// launches.
inline constexpr uint64_t maxArgumentBytes = uint64_t{64} << 20;

/// The values of OpenCL C's CLK_ sampler constants, as defined in Clang's header.
struct SamplerBits {
  static constexpr uint32_t normalized = 1, addressMask = 0xE, nearest = 0x10, linear = 0x20;
};

} // namespace clreduce
