#pragma once
// The main loop of a Linux worker, which chooses how to start the process for each job.

#include "oracle/protocol.h"
#include "oracle/server/driver.h"

namespace clreduce {

/// Runs jobs for `target` in `directory` until `channel` closes. If `loadedDriver` is not null, each job runs in a
/// forked child of this process. Otherwise it runs in a newly executed process, which may be reused.
void serveJobs(Channel& channel, const Target& target, const fs::path& directory, const Driver* loadedDriver);

} // namespace clreduce
