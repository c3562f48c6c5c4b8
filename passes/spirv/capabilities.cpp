// Removes a capability other than Kernel and Addresses, or an extension.
//
//   OpCapability Int64  ->  (removed)
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {

void removeCapabilities(const Module& module, ModuleEditList& edits) {
  // The validator cannot tell which extension or opaque capability an opaque instruction needs.
  const bool hasOpaque = std::ranges::any_of(module.getInstructions(), &Instruction::isOpaque);
  const bool hasOpaqueUser = std::ranges::any_of(module.getInstructions(), [](const Instruction& instruction) {
    return instruction.isOpaque && instruction.opcode != spv::OpCapability;
  });
  for (const InstructionIndex index : module.findInstructions(spv::OpCapability, spv::OpExtension)) {
    if (module[index].opcode == spv::OpExtension ? hasOpaque : module[index].isOpaque && hasOpaqueUser) continue;
    const bool isMandatory =
        module[index].opcode == spv::OpCapability &&
        (module[index][0] == spv::CapabilityKernel || module[index][0] == spv::CapabilityAddresses);
    if (!isMandatory) edits.addEdit(ModuleEditBuilder(module, EditKind::Cleanup).remove(index));
  }
}

} // namespace clreduce::spirv
