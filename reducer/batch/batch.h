// The `batch` command: triages many inputs, groups the failures by signature, and reduces them in time slices.
#pragma once

#include "common/error.h"
#include "reducer/input/settings.h"

namespace clreduce {

/// Runs `clreduce batch` with `settings`, and returns the exit code.
ExitCode runBatch(Settings settings);

} // namespace clreduce
