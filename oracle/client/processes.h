// Starts other programs, with Boost.Process.
#pragma once

#include "common/descriptor.h"
#include "oracle/drivers.h"

#include <memory>

namespace clreduce {

/// A child process with redirected standard input and output. It inherits standard error.
class Subprocess {
public:
  /// Starts the program `arguments[0]` on `inputDescriptor` and `outputDescriptor`. It also inherits
  /// `inheritedDescriptors`.
  Subprocess(const std::vector<std::string>& arguments, int inputDescriptor, int outputDescriptor,
             const std::vector<int>& inheritedDescriptors = {});
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  /// Blocks until the process exits.
  ~Subprocess();

  /// Blocks until the process exits, and kills it after `timeoutSeconds`. Returns its exit status.
  int waitOrKill(double timeoutSeconds);

private:
  struct Child;
  std::unique_ptr<Child> child_;
};

/// Runs the program `arguments[0]` on this terminal with `addedVariables`, and returns its wait status. If the caller
/// is cancelled, the program gets SIGTERM, and SIGKILL if it ignores SIGTERM, as some drivers do.
int runInteractiveProgram(const std::vector<std::string>& arguments, const Environment& addedVariables);

/// Runs the program `arguments[0]`, and returns its standard output. Throws if it is killed, or if its exit status is
/// above `maxSuccessStatus`.
std::string captureProgramOutput(const std::vector<std::string>& arguments, int maxSuccessStatus = 0);

} // namespace clreduce
