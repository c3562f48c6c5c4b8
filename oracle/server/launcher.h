#pragma once
// Launches a kernel with recorded or generated arguments, and passes its outputs to the worker.

#include "common/launch.h"
#include "common/string_utils.h"

#include <CL/opencl.hpp>

namespace clreduce {

/// Runs `launch` once, with the kernel from `program`, on `device` in `context`. Returns one byte string per argument,
/// which is empty unless the argument is an output. Throws cl::Error if an OpenCL call fails.
std::vector<std::string> launchKernel(const Launch& launch, const cl::Program& program, const cl::Context& context,
                                      const cl::Device& device);

/// Writes `outputs` to a file in the working directory, from which the worker reads them.
void saveOutputs(const std::vector<std::string>& outputs);
/// Returns the outputs that `saveOutputs` wrote, or an empty vector if the file is missing or corrupt.
std::vector<std::string> loadOutputs();

} // namespace clreduce
