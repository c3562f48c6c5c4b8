#include "passes/frontend/dialect.h"

#include "common/shell_words.h"
#include "passes/frontend/integer_literal.h"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/regex.hpp>
#include <fmt/format.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>

namespace clreduce {
namespace {

const std::string versionMacro = "__OPENCL_C_VERSION__";
const std::string cppVersionMacro = "__OPENCL_CPP_VERSION__";
constexpr std::string_view probeOutputMarker = "clreduce-macros;";

const std::set<std::string>& getClangExtensionNames() {
  static const std::set<std::string> names{
#define OPENCLEXTNAME(Name) #Name,
#include <clang/Basic/OpenCLExtensions.def>
  };
  return names;
}

/// Returns `macroNames` plus the macros that every probe queries: versions, extensions and features.
std::set<std::string> addDefaultProbeMacros(std::set<std::string> macroNames) {
  macroNames.insert(getClangExtensionNames().begin(), getClangExtensionNames().end());
  macroNames.insert({versionMacro, cppVersionMacro});
  // Clang's header defines these features itself, so they are not in its extension list.
  for (const char* feature : {"atomic_scope_device", "atomic_scope_all_devices", "work_group_collective_functions",
                              "integer_dot_product_input_4x8bit", "integer_dot_product_input_4x8bit_packed"})
    macroNames.insert(std::string("__opencl_c_") + feature);
  return macroNames;
}

} // namespace

Dialect Dialect::fromDevice(std::string_view languageVersion, std::string_view extensionList) {
  Dialect dialect;
  // Without -cl-std, a compiler uses the highest 1.x version that the device supports.
  if (languageVersion.starts_with("OpenCL C 1.0")) dialect.standard = "CL1.0";
  if (languageVersion.starts_with("OpenCL C 1.1")) dialect.standard = "CL1.1";
  const std::vector<std::string> names = splitString(extensionList, " ");
  dialect.extensions.emplace(names.begin(), names.end());
  for (const std::string& name : names) dialect.macros[name] = "1";
  return dialect;
}

Dialect Dialect::fromCommandLine(const std::string& commandLine) {
  const std::string words = joinStrings(splitNestedShellWords(commandLine));
  const auto findLastValue = [&](const std::string& flag) {
    const boost::regex pattern(R"((?<![\w-]))" + flag + R"(([\w.+-]+))");
    const std::vector<std::string> values(boost::sregex_token_iterator(words.begin(), words.end(), pattern, 1), {});
    return values.empty() ? "" : values.back();
  };
  Dialect dialect;
  if (findLastValue("-x *") == "clcpp") dialect.standard = "CLC++";
  if (const std::string standard = findLastValue("-(?:cl-)?std="); boost::istarts_with(standard, "cl"))
    dialect.standard = standard;
  const std::string triple = llvm::Triple::normalize(findLastValue("--?(?:target|triple)[ =]+"));
  if (llvm::Triple(triple).getArch() != llvm::Triple::UnknownArch)
    dialect.triple = triple, dialect.processor = findLastValue("-(?:mcpu=|march=|target-cpu +)");
  return dialect;
}

std::set<std::string> Dialect::getExtensionClosure() const {
  std::set<std::string> names = *extensions;
  const auto addImplication = [&](const std::string& premise, const std::string& consequence) {
    if (names.contains(premise)) names.insert(consequence);
  };
  for (const std::string capability : {"fp64", "3d_image_writes"})
    addImplication("cl_khr_" + capability, "__opencl_c_" + capability),
        addImplication("__opencl_c_" + capability, "cl_khr_" + capability);
  for (const auto& [feature, prerequisite] : {std::pair{"3d_image_writes", "images"},
                                              {"read_write_images", "images"},
                                              {"pipes", "generic_address_space"},
                                              {"device_enqueue", "generic_address_space"},
                                              {"device_enqueue", "program_scope_global_variables"}})
    addImplication(std::string("__opencl_c_") + feature, std::string("__opencl_c_") + prerequisite);
  return names;
}

std::string Dialect::buildProbeSource(const std::set<std::string>& macroNames) {
  std::string source = "#define CLREDUCE_QUOTE(x) #x\n#define CLREDUCE_VALUE(x) CLREDUCE_QUOTE(x)\n";
  std::string message;
  unsigned macroIndex = 0;
  for (const std::string& name : addDefaultProbeMacros(macroNames)) {
    source += fmt::format("#ifdef {0}\n#define CLREDUCE_{1} \"{0}=\" CLREDUCE_VALUE({0}) \";\"\n"
                          "#else\n#define CLREDUCE_{1}\n#endif\n",
                          name, macroIndex);
    message += fmt::format(" \\\nCLREDUCE_{}", macroIndex++);
  }
  // Use an error, since options and drivers suppress warnings. The marker is split into two string literals, so that a
  // diagnostic that quotes this source line does not match it.
  return source + fmt::format("#pragma GCC error \"{}\" \";\"{}\n",
                              probeOutputMarker.substr(0, probeOutputMarker.size() - 1), message);
}

std::string Dialect::getQuotedMacroName(const std::string& option) {
  const size_t end = option.find_first_of("=(\"'\\");
  const bool isQuoted = option.starts_with("-D") && end != std::string::npos && option[end] == '=' &&
                        option.find_first_of("\"'\\") != std::string::npos && !option.contains(';');
  return isQuoted ? option.substr(2, end - 2) : "";
}

bool Dialect::parseProbeOutput(const std::set<std::string>& macroNames, const std::string& buildLog,
                               const std::vector<std::string>& options) {
  const size_t start = buildLog.find(probeOutputMarker);
  if (start == std::string::npos) return false;
  for (const std::string& name : addDefaultProbeMacros(macroNames)) macros[name].reset();
  for (const std::string& entry : splitString(buildLog.substr(start, buildLog.find('\n', start) - start), ";")) {
    const size_t equals = entry.find('=');
    if (const auto macro = macros.find(entry.substr(0, equals)); macro != macros.end() && equals != std::string::npos)
      macro->second = entry.substr(equals + 1);
  }
  for (const std::string& option : options)
    if (const auto macro = macros.extract(getQuotedMacroName(option)); macro && macro.mapped())
      normalizedDefines[option] = "-D" + macro.key() + "=" + *macro.mapped();
  extensions.emplace();
  for (const std::string& name : getClangExtensionNames())
    if (macros[name]) extensions->insert(name);
  return true;
}

std::optional<std::string> Dialect::getReportedStandard() const {
  if (const auto cppVersion = macros.find(cppVersionMacro); cppVersion != macros.end() && cppVersion->second)
    return cppVersion->second == "100" ? "CLC++" : "CLC++2021";
  const auto versionEntry = macros.find(versionMacro);
  const auto version =
      versionEntry != macros.end() ? parseIntegerLiteral(versionEntry->second.value_or("")) : std::nullopt;
  return version ? std::optional(fmt::format("CL{}.{}", *version / 100, *version / 10 % 10)) : std::nullopt;
}

std::string Dialect::buildPrelude(const std::vector<std::string>& options) const {
  std::string text;
  for (const auto& [name, value] : macros) {
    const std::string flag = "-D" + name;
    const auto definesMacro = [&](const std::string& option) {
      return option.substr(0, option.find_first_of("=(")) == flag;
    };
    if (std::ranges::any_of(options, definesMacro)) continue;
    const bool isInteger = value && parseIntegerLiteral(*value);
    if (!value || (isInteger && name.starts_with("__"))) text += fmt::format("#undef {}\n", name);
    // A non-integer value may reference driver internals, so such a macro is defined to expand to its own name.
    if (value) text += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", name, isInteger ? *value : name);
  }
  return text;
}

} // namespace clreduce
