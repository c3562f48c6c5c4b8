#pragma once
// Distinguishes SPIR-V modules from OpenCL C source.

#include <string_view>

namespace clreduce {

/// The little-endian magic number that starts a SPIR-V module, both in a job and in a test case.
inline constexpr std::string_view spirvMagic = "\x03\x02\x23\x07";

/// Returns true if `source` starts with the SPIR-V magic number.
inline bool isSpirv(std::string_view source) { return source.starts_with(spirvMagic); }

/// Returns the file name extension for `source`: ".spv" or ".cl".
inline const char* getSourceFileExtension(std::string_view source) { return isSpirv(source) ? ".spv" : ".cl"; }

} // namespace clreduce
