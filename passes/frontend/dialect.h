// Describes the OpenCL C dialect of the compiler under test, and probes a compiler for it with `#pragma GCC error`.
#pragma once

#include "common/string_utils.h"

#include <map>
#include <optional>
#include <set>

namespace clreduce {

/// The language version, target, extensions and macros with which Clang emulates the compiler under test.
struct Dialect {
  std::string standard = "CL1.2"; ///< The language version that applies if the build options have no `-cl-std`.
  std::string triple = "spir64-unknown-unknown", processor;
  /// The supported extensions; std::nullopt selects all extensions that Clang supports.
  std::optional<std::set<std::string>> extensions;
  /// Maps the name of a predefined macro to its value, or to std::nullopt if the compiler does not define the macro.
  std::map<std::string, std::optional<std::string>> macros;

  /// Maps a `-D` option that contains quotes to the definition that the compiler derives from it. For example, PoCL
  /// keeps the quotes of -DC='1', and other drivers strip them.
  std::map<std::string, std::string> normalizedDefines;

  /// Returns the dialect of a device, given its CL_DEVICE_OPENCL_C_VERSION as `languageVersion` and its
  /// CL_DEVICE_EXTENSIONS as `extensionList`.
  static Dialect fromDevice(std::string_view languageVersion, std::string_view extensionList);

  /// Returns the dialect that the language and target flags in `commandLine` select.
  static Dialect fromCommandLine(const std::string& commandLine);
  /// Returns `extensions`, which must be set, plus all features that they imply, for Clang's `-cl-ext`. In OpenCL C
  /// 3.0, Clang rejects a feature whose prerequisites are disabled.
  std::set<std::string> getExtensionClosure() const;

  /// Returns a source whose compile error lists the compiler's version, its extensions, and the values of those
  /// `macroNames` that it predefines.
  static std::string buildProbeSource(const std::set<std::string>& macroNames);
  /// Updates the dialect from `buildLog`, the output of compiling buildProbeSource(`macroNames`) with `options`.
  /// Returns false if `buildLog` contains no probe output.
  bool parseProbeOutput(const std::set<std::string>& macroNames, const std::string& buildLog,
                        const std::vector<std::string>& options = {});
  /// Returns the macro name if `option` is a `-D` option whose value contains quotes or backslashes, which drivers
  /// parse differently. Otherwise returns an empty string.
  static std::string getQuotedMacroName(const std::string& option);
  /// Returns the `-cl-std` value for the compiler's version macro, or std::nullopt if that macro is unknown. Some
  /// compilers default to a higher version than the specification requires.
  std::optional<std::string> getReportedStandard() const;

  /// Returns the directives that make Clang predefine `macros`, except the macros that `options` define.
  std::string buildPrelude(const std::vector<std::string>& options) const;

  bool operator==(const Dialect&) const = default;
  template <class Archive> void serialize(Archive& archive) {
    archive(standard, triple, processor, extensions, macros, normalizedDefines);
  }
};

} // namespace clreduce
