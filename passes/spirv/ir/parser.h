#pragma once
// Parses a binary module with SPIRV-Tools. An instruction with an opcode or an operand that is newer than SPIRV-Tools
// becomes an opaque instruction: its words are preserved, and which of them are IDs is inferred.

#include "passes/spirv/ir/instruction.h"

#include <expected>
#include <span>

namespace clreduce::spirv {

struct ParsedModule {
  Header header;
  std::vector<Instruction> instructions;
};

/// Returns the module that `words` encode in host byte order, or an error message if it is malformed.
std::expected<ParsedModule, std::string> parseModule(std::span<const uint32_t> words);

/// Returns the binary encoding of `header` and `instructions`, in host byte order.
std::vector<uint32_t> encodeModule(const Header& header, const std::vector<Instruction>& instructions);

/// Returns true if `instruction` is opaque, and an operand that is marked as an ID may be a literal or the reverse.
bool hasInferredOperands(const Instruction& instruction);

/// Returns `instructions` in a form that SPIRV-Tools can parse. An opaque instruction at index N becomes
/// `OpModuleProcessed "<opaquePlaceholderPrefix>N"`, followed by an OpUndef of its result if it has a type.
std::vector<Instruction> replaceOpaqueByPlaceholders(const std::vector<Instruction>& instructions);
inline constexpr std::string_view opaquePlaceholderPrefix = "clreduce-opaque-";

} // namespace clreduce::spirv
