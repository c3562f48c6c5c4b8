#pragma once
// The core of the capture library: the state of the application's programs, and the hooks for its OpenCL calls.
// entry.cpp routes the calls to these hooks.

#include "common/error.h"
#include "oracle/captured_program.h"

#include <CL/cl_layer.h>
#include <boost/algorithm/string/trim.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

namespace clreduce::layer {

/// Returns the dispatch table of the next layer, or of the ICD loader if this library is not loaded as a layer.
const cl_icd_dispatch& getNextDispatch();

/// Returns the trimmed string property `parameterName` of `handle`, from the clGet...Info function `query`. Returns an
/// empty string if the query fails.
template <class Query, class Handle> std::string queryString(Query query, Handle handle, cl_uint parameterName) {
  std::array<char, 1024> text{};
  query(handle, parameterName, text.size() - 1, text.data(), nullptr);
  return boost::trim_copy(std::string(text.data()));
}

/// Returns the property `parameterName` of `handle`, from the clGet...Info function `query`. Returns a zero value if
/// the query fails.
template <class Value, class Query, class Handle> Value queryValue(Query query, Handle handle, cl_uint parameterName) {
  Value value{};
  query(handle, parameterName, sizeof(Value), static_cast<void*>(&value), nullptr);
  return value;
}

/// Returns the full name of `*device`, or of the first device of `context` if `device` is null. Returns an empty string
/// if `context` cannot be queried.
std::string queryDeviceFullName(cl_context context, const cl_device_id* device);

struct Build;

/// The capture state of one cl_program.
struct TrackedProgram {
  fs::path directory;
  CapturedProgram captured;
  /// The SPIR-V specialization constants that apply to the next build.
  decltype(CapturedProgram::specializationConstants) specializationConstants{};
  bool wasBuilt = false;
  std::shared_ptr<Build> pendingBuild{}; ///< The build whose result is not yet recorded, or null.

  /// Sets the last API call to `call` and its result to `status`, and saves program.json if either changed.
  void recordCall(const std::string& call, std::optional<int> status);
};

/// Returns the state of the program `handle`, or null if its creation was not captured. Requires the state mutex.
TrackedProgram* findTrackedProgram(cl_program handle);
/// Associates the new `handle` with `program`, and discards the state of any released program at the same address.
/// Requires the state mutex.
void registerProgram(cl_program handle, std::optional<TrackedProgram> program);
/// Returns the mutex that protects all state of the capture library.
std::mutex& getStateMutex();
inline thread_local bool isLockHeld = false;

/// Calls `action` with the state mutex held. Prints exceptions instead of propagating them, and preserves `errno`, so
/// that a capture failure does not affect the application.
template <class Action> void runWithStateLock(Action action) {
  const int savedErrno = errno;
  isLockHeld = true;
  try {
    const std::scoped_lock lock(getStateMutex());
    action();
  } catch (const std::exception& error) {
    fmt::print(stderr, "clreduce capture: {}\n", error.what());
  }
  isLockHeld = false;
  errno = savedErrno;
}

/// True while the driver runs a callback of the application on this thread. A blocking call can deadlock there.
inline thread_local bool isInDriverCallback = false;

/// Calls `callback` with `isInDriverCallback` set.
template <class Callback> void runInDriverCallback(Callback callback) {
  const bool wasInCallback = std::exchange(isInDriverCallback, true);
  callback();
  isInDriverCallback = wasInCallback;
}

// The following functions implement `clreduce exec`, and require the state mutex.

/// Returns a source that selects between `source` and its overrides with preprocessor conditions. Returns an empty
/// string if `source` has no override.
std::string addSourceOverrides(const std::string& source);
/// Records `source` as the original source of the program `handle`. Pass std::nullopt if the program has no overrides.
void setOriginalSource(cl_program handle, std::optional<std::string> source);
/// The headers that are passed to `clCompileProgram`.
struct EmbeddedHeaders {
  std::span<const cl_program> programs;
  const char** names;
};
/// Returns the build options that select the override for a build of `handle` on `devices` with `originalOptions` and
/// `headers`. Returns std::nullopt if no override matches, and prints the mismatch on stderr if the source has one.
std::optional<std::string> selectOverrideOptions(cl_program handle, std::span<const cl_device_id> devices,
                                                 const char* originalOptions,
                                                 const std::optional<EmbeddedHeaders>& headers);

/// Returns the dispatch table of hooks, with null for the calls that are not intercepted. All entries are null unless
/// the application runs under clreduce.
const cl_icd_dispatch& getHooks();

/// Adds the hooks for kernel creation and kernel launches to `table`.
void addLaunchHooks(cl_icd_dispatch& table);

} // namespace clreduce::layer
