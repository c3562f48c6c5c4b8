#pragma once
// A non-cryptographic content hash (CRC-64/XZ) that is stable enough to store in files.

#include <string>
#include <string_view>

namespace clreduce {

/// Returns the digest of `bytes` as 16 hexadecimal digits. The result is the same in every run and release.
std::string computeDigest(std::string_view bytes);

} // namespace clreduce
