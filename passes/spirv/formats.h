#pragma once
// Converts a SPIR-V module between its three formats: binary, assembly, and the text encoding in a test case.

#include "common/string_utils.h"
#include "passes/frontend/test_case.h"

namespace clreduce::spirv {

/// Returns true if `bytes` start like a SPIR-V binary or like SPIR-V assembly.
bool isModuleFile(std::string_view bytes);

/// Returns the test case encoding of `file`, the contents of a SPIR-V binary or assembly file. `name` identifies the
/// file in error messages. `constants` maps a SpecId to the bytes of its new default value. Throws `Error` if `file` is
/// malformed or is not a module for OpenCL.
std::string importModule(std::string_view file, const std::string& name,
                         const std::map<uint32_t, std::string>& constants = {});
/// Returns a module that every working compiler builds, with the SPIR-V version and address width of `testCase`.
std::string createHealthCheckModule(const TestCase& testCase);

/// Returns the SPIR-V binary for `source`, a module in the test case encoding.
std::string exportBinary(std::string_view source);
/// Returns the disassembly of `source`, a module in the test case encoding, or a comment with the error message.
std::string disassembleModule(std::string_view source);

/// Returns the names, paths and source text in the module `source`, except for built-in names.
std::vector<std::string> collectUserStrings(std::string_view source);
/// Returns true if `name` is the plain or mangled name of an OpenCL, SPIR-V or LLVM built-in.
bool isBuiltInName(std::string_view name);

/// Returns the validator's name and version for messages, such as `SPIRV-Tools v2023.1`.
std::string getValidatorName();

} // namespace clreduce::spirv
