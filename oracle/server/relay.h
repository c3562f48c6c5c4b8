#pragma once
// The remote mode of clreduce-oracle: multiplexes the messages of all workers over stdin and stdout.

namespace clreduce {

/// Serves requests from a clreduce on another machine until it disconnects. Exits if the heartbeat timeout expires.
void runRelay();

} // namespace clreduce
