#pragma once
// Aliased kernel arguments: several arguments that point into one buffer. See Argument::sharedBufferId.

#include "common/launch.h"

#include <map>

namespace clreduce {

/// Returns the initial contents of each buffer that `arguments` share, by ID. If arguments overlap, the last argument's
/// bytes are used.
std::map<uint32_t, std::string> assembleSharedBuffers(const std::vector<Argument>& arguments);

/// Assigns a separate buffer to each argument of `launch` for which OpenCL C does not define aliasing, so that the
/// launch has exactly one correct result. Then makes the bytes of overlapping arguments equal.
void normalizeSharedBuffers(Launch& launch);

} // namespace clreduce
