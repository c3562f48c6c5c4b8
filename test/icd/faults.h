#pragma once

// Fault injection for the test drivers. The environment variable CLREDUCE_TEST_FAULTS contains a JSON array of rules,
// each with these keys:
//
//   do       the action: a key of `faultActions` in faults.cpp, or "refuse" to return an OpenCL error
//   when     a regular expression that the source must match (default: any source except the
//            health-check kernel and the dialect probe)
//   times    the minimum number of matches of `when` (default 1)
//   in       "clang" to match Clang's diagnostics and AST dump instead of the source
//   stage    build (default), compile, binary, kernels, reload, or run (only in simulator.cpp)
//   options  a regular expression that the build options must match
//   warm     if true, applies only from the second build of a process onwards; if false, only before that build
//   forked   if present, applies only in a fork of the process that loaded the driver
//   rate     the probability that the rule applies; the generator is seeded with `seed` and the size of the file
//            `counter`, which grows with each draw
//   text     the message to print, in which $1 is a capture group of `when`; for "append", the path of the log file

#include <optional>
#include <string>

namespace testicd {

/// Executes the actions of the rules that match `stage`, `source` and the build `options`. Returns the build log if a
/// rule rejects the program, and std::nullopt otherwise.
std::optional<std::string> injectFaults(const std::string& stage, const std::string& source,
                                        const std::string& options);

} // namespace testicd
