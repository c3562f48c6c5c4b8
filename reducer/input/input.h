#pragma once
// Reads the input of a reduction: an OpenCL C source, a SPIR-V module, a .sim file or a capture.

#include "common/launch.h"
#include "passes/frontend/test_case.h"
#include "reducer/input/settings.h"

namespace clreduce {

/// A launch as the input specifies it, before it is matched against the kernel's signature.
struct InputLaunch {
  std::string origin; ///< The origin of the launch, as named in error messages.
  std::string kernel{};
  std::optional<Geometry> geometry{};
  /// The value of each argument, as .sim text or as untyped bytes.
  std::vector<std::variant<std::string, Argument>> arguments{};
  bool isClsmith = false; ///< If true, buffers are initialized as in CLSmith's launcher.
};

struct Input {
  TestCase testCase;      ///< The unmodified source, with absolute `-I` directories in its options.
  std::string name{};     ///< The path of the source file.
  fs::path includeRoot{}; ///< The directory of a capture that corresponds to the file system root.
  std::optional<InputLaunch> launch{};
  /// The directory of the captured program. Empty if the input is not a capture.
  fs::path capturedProgramDirectory{};
};

/// Returns the input that `settings.input` names. May update the device, the driver variables, the last stage and the
/// script's candidate file name in `settings`. Throws a usage error if the input is invalid.
Input readInput(Settings& settings);
/// Returns the files that `settings` and `input` refer to, which must not be deleted or overwritten.
std::set<fs::path> collectInputFiles(const Settings& settings, const Input& input);

/// Returns the contents of `path`. A SPIR-V module is converted to the test case encoding and specialised with
/// `constants`. Throws a usage error if the file is neither OpenCL C source nor a module.
std::string readSource(const fs::path& path, const std::map<uint32_t, std::string>& constants = {});
/// Returns a test case with the source at `path` and the build options `options`. If the source has an #include, adds
/// its directory and the working directory to the include path.
TestCase readTestCaseFile(const fs::path& path, std::vector<std::string> options);
/// Returns the extension of `file` in lower case, including the dot.
std::string getLowercaseExtension(const fs::path& file);

/// Returns a quoted `-I` option with the canonical absolute path of `directory`.
std::string formatIncludeOption(const fs::path& directory);

} // namespace clreduce
