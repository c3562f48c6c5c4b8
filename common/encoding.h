#pragma once
// Binary serialization of inter-process messages with cereal. Decoding validates its input, because some messages come
// from a process in which a driver may have corrupted memory.

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <optional>
#include <sstream>
#include <string>

namespace clreduce {

/// An input archive that records the size of its message, to bound the lengths of the containers in it.
struct Decoder : cereal::BinaryInputArchive {
  Decoder(std::istream& stream, size_t bytes) : BinaryInputArchive(stream), messageSize(bytes) {}

  size_t messageSize;
};

} // namespace clreduce

namespace cereal {

/// Loads `flag` as 0 or 1. cereal's default would copy an arbitrary byte into the bool.
inline void load(BinaryInputArchive& archive, bool& flag) {
  uint8_t byte = 0;
  archive(byte);
  flag = byte != 0;
}

/// Loads a container's `length`, and throws if it exceeds the message size. cereal's default would allocate any length.
inline void serialize(BinaryInputArchive& archive, SizeTag<size_type&>& length) {
  archive(length.size);
  if (length.size > static_cast<clreduce::Decoder&>(archive).messageSize)
    throw Exception("container length exceeds the message size");
}

} // namespace cereal

namespace clreduce {

/// Returns the binary encoding of `message`.
template <class Message> std::string encode(const Message& message) {
  // Compute the size first, because reallocating a growing string would double the peak memory use.
  struct ByteCounter : std::streambuf {
    std::streamsize xsputn(const char* /*bytes*/, std::streamsize size) override { return total += size, size; }
    std::streamsize total = 0;
  } counter;
  std::ostream countingStream(&counter);
  cereal::BinaryOutputArchive{countingStream}(message);
  std::ostringstream stream(std::string(static_cast<size_t>(counter.total), '\0'));
  cereal::BinaryOutputArchive{stream}(message);
  return std::move(stream).str();
}

/// Returns the message that `bytes` encodes, or std::nullopt if `bytes` is not a valid encoding of a `Message`.
template <class Message> std::optional<Message> decode(std::string bytes) {
  const size_t size = bytes.size();
  std::istringstream stream(std::move(bytes));
  try {
    Message message;
    Decoder(stream, size)(message);
    return message;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

} // namespace clreduce
