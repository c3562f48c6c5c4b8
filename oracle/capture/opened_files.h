#pragma once
// Captures the headers of computed includes. Only a preprocessor can resolve `#include MACRO`, so during a build with
// such a directive, each file that the driver opens is saved before the application can modify or remove it.

#include "oracle/captured_program.h"

namespace clreduce::layer {

/// Starts saving into `programDirectory` each text file that is opened under the working directory or an `-I` directory
/// of `unit`. Requires the state mutex.
void startSavingOpenedFiles(const fs::path& programDirectory, const CapturedProgram::Unit& unit);
/// Stops saving opened files into `programDirectory`. Requires the state mutex.
void stopSavingOpenedFiles(const fs::path& programDirectory);

} // namespace clreduce::layer
