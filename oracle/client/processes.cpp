#include "oracle/client/processes.h"

#include "common/async/event_loop.h"
#include "common/async/stream.h"
#include "common/error.h"

// Boost.Process 1.81 uses these headers without including them.
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
// Boost.Process must be included after the headers above.
#include <boost/asio/io_context.hpp>
#include <boost/process/v2/environment.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/stdio.hpp>

namespace clreduce {
namespace {

namespace process = boost::process::v2;

/// A launcher initializer that passes descriptors to the child.
struct DescriptorInitializer {
  int input, output;
  const std::vector<int>& inherited;

  process::error_code on_exec_setup( // NOLINT(readability-identifier-naming): Boost's name
      process::posix::default_launcher& launcher, const process::filesystem::path& /*program*/,
      const char* const*& /*arguments*/) const {
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    for (const int descriptor : inherited) {
      fcntl(descriptor, F_SETFD, 0);
      launcher.fd_whitelist.push_back(descriptor);
    }
    return {};
  }
};

/// A launcher initializer that sets the environment (Boost 1.81's initializer does not link), and keeps the descriptors
/// that the user's shell has opened for the program.
struct ShellEnvironmentInitializer {
  std::vector<const char*> variables;

  process::error_code on_exec_setup( // NOLINT(readability-identifier-naming): Boost's name
      process::posix::default_launcher& launcher, const process::filesystem::path& /*program*/,
      const char* const*& /*arguments*/) {
    variables.push_back(nullptr);
    launcher.env = variables.data();
    for (int descriptor = STDERR_FILENO + 1; descriptor < 256; ++descriptor)
      if (fcntl(descriptor, F_GETFD) == 0) launcher.fd_whitelist.push_back(descriptor);
    return {};
  }
};

template <class... Initializers>
process::process startProcess(boost::asio::io_context& context, const std::vector<std::string>& arguments,
                              Initializers&&... initializers) {
  const std::string& name = arguments.front();
  const auto program =
      name.contains('/') ? process::filesystem::path(name) : process::environment::find_executable(name);
  if (access(program.c_str(), X_OK) != 0)
    throw Error(ExitCode::UsageError, "cannot run {}: {}. Check its path", name, std::strerror(errno));
  return process::process(context, program, std::vector(arguments.begin() + 1, arguments.end()),
                          std::forward<Initializers>(initializers)...);
}

} // namespace

/// The process handle and a private `io_context`, since destructors wait for the process and must not use the event
/// loop.
struct Subprocess::Child {
  boost::asio::io_context context;
  process::process handle{context};
};

Subprocess::Subprocess(const std::vector<std::string>& arguments, int inputDescriptor, int outputDescriptor,
                       const std::vector<int>& inheritedDescriptors)
    : child_(std::make_unique<Child>()) {
  child_->handle = startProcess(child_->context, arguments,
                                DescriptorInitializer{inputDescriptor, outputDescriptor, inheritedDescriptors});
}

Subprocess::~Subprocess() {
  process::error_code ignored;
  child_->handle.wait(ignored);
}

int Subprocess::waitOrKill(double timeoutSeconds) {
  child_->handle.async_wait([](process::error_code, int) {});
  child_->context.run_for(std::chrono::milliseconds(static_cast<long>(timeoutSeconds * 1000)));
  if (!child_->context.stopped()) kill(child_->handle.id(), SIGKILL);
  child_->context.run();
  return child_->handle.exit_code();
}

int runInteractiveProgram(const std::vector<std::string>& arguments, const Environment& addedVariables) {
  constexpr double gracePeriodSeconds = 2; // The time that the program has to flush buffers and exit.
  std::vector<std::string> variables;
  for (const auto& [name, value] : addedVariables) variables.push_back(fmt::format("{}={}", name, value));
  for (const auto variable : process::environment::current())
    if (!addedVariables.contains(variable.key().string())) variables.push_back(variable.string());
  ShellEnvironmentInitializer initializer;
  for (const std::string& variable : variables) initializer.variables.push_back(variable.c_str());

  // The handler shares ownership of the following variables, since it outlives a caller that is destroyed.
  const auto child = std::make_shared<process::process>(startProcess(getIoContext(), arguments, initializer));
  const auto isFinished = std::make_shared<bool>(false);
  child->async_wait([child, isFinished](process::error_code, int) { *isFinished = true; });
  const auto hasExited = [&] { return *isFinished; };
  try {
    waitForProcess(hasExited);
  } catch (const CancelledError&) {
    const DeferCancellation untilExit;
    if (!hasExited()) child->request_exit();
    if (!waitForProcess(hasExited, gracePeriodSeconds)) kill(child->id(), SIGKILL);
    waitForProcess(hasExited);
  }
  return child->native_exit_code();
}

std::string captureProgramOutput(const std::vector<std::string>& arguments, int maxSuccessStatus) {
  Pipe output;
  process::process child =
      startProcess(getIoContext(), arguments, process::process_stdio{.in = {}, .out = output.writer.get(), .err = {}});
  output.writer.close();
  AsyncStream stream(std::move(output.reader), {});
  waitForProcess([&] { return stream.isClosed(); });
  if (child.wait() > maxSuccessStatus || !WIFEXITED(child.native_exit_code()))
    throw Error(ExitCode::OracleUnavailable, "{} failed; see its message above", arguments[0]);
  return std::move(stream.getInput());
}

} // namespace clreduce
