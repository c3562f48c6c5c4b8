#pragma once
// Loads OpenCL at run time. The oracle links no OpenCL library: it defines the cl* functions itself, and forwards each
// call to the loaded library.

#include <string>

namespace clreduce {

/// Loads the library `driver` through the system's ICD loader, as an application does, or directly if that fails.
/// Throws if the library cannot be loaded or has no platform.
void loadOpenCl(const std::string& driver);
/// Returns the name and version of the ICD loader, or an empty string if the driver was loaded directly.
std::string getLoaderVersion();

} // namespace clreduce
