#pragma once
// Reads the output directory of `clreduce capture` as the input of a reduction.

#include "oracle/captured_program.h"
#include "reducer/input/input.h"

namespace clreduce {

/// Returns true if `path` is a capture directory, or the directory of one captured program.
bool isCapture(const fs::path& path);
/// Returns the directory of the program in `capture` with the first launch that had not finished when the application
/// exited, or std::nullopt if all launches finished.
std::optional<fs::path> findUnfinishedLaunch(const fs::path& capture);
/// Returns the directories of the programs in `capture` that probably caused the failure. In order of preference, these
/// are the programs whose API call never returned, those whose API call returned an error, the program with an
/// unfinished launch, or the most recently used program.
std::vector<fs::path> findSuspectPrograms(const fs::path& capture);
/// Returns true if an API call on `program` returned an error or never returned.
bool hasFailed(const CapturedProgram& program);
/// Copies the device and the driver variables of `program` to `settings`, unless `settings` already specifies them.
void applyCapturedEnvironment(const CapturedProgram& program, Settings& settings);

/// Returns the input for the capture `settings.input`, and applies its environment to `settings`. Throws a usage error
/// unless exactly one reducible program can be selected.
Input readCapturedInput(Settings& settings);

} // namespace clreduce
