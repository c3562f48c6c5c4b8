#include "common/digest.h"

#include <boost/crc.hpp>
#include <fmt/format.h>

namespace clreduce {

std::string computeDigest(std::string_view bytes) {
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~0ULL, ~0ULL, true, true> crc; // CRC-64/XZ
  crc.process_bytes(bytes.data(), bytes.size());
  return fmt::format("{:016x}", crc.checksum());
}

} // namespace clreduce
