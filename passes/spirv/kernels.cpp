// Makes a function the module's only kernel, and removes the existing kernels.
//
//   OpEntryPoint Kernel %caller "k"  ->  OpEntryPoint Kernel %callee "k"
#include "passes/spirv/ir/module_edit_builder.h"

#include <algorithm>

namespace clreduce::spirv {
namespace {

bool isKernelParameterType(const Instruction& type) {
  const auto storageClass = static_cast<spv::StorageClass>(type[0]);
  return type.opcode == spv::OpTypePointer
             ? storageClass == spv::StorageClassCrossWorkgroup || storageClass == spv::StorageClassWorkgroup ||
                   storageClass == spv::StorageClassUniformConstant
             : type.opcode != spv::OpTypeBool;
}

} // namespace

void promoteFunctionsToKernel(const Module& module, ModuleEditList& edits) {
  const std::vector<InstructionIndex> entryPoints = module.findInstructions(spv::OpEntryPoint);
  const auto isValidKernelParameter = [&](InstructionIndex parameter) {
    return isKernelParameterType(module.getDefinition(module[parameter].type));
  };
  for (const InstructionIndex function : module.findInstructions(spv::OpFunction)) {
    Instruction functionHeader = module[function];
    const bool isKernel = std::ranges::any_of(
        entryPoints, [&](InstructionIndex entryPoint) { return module[entryPoint][1] == functionHeader.result; });
    if (entryPoints.empty() || isKernel || !module.hasBody(function) ||
        !std::ranges::all_of(module.getParameters(function), isValidKernelParameter))
      continue;
    ModuleEditBuilder builder(module, EditKind::Replace);
    Instruction entryPoint = module[entryPoints.front()];
    entryPoint.operands[1] = makeIdOperand(functionHeader.result);
    for (const InstructionIndex entryPointIndex : entryPoints) {
      for (const Operand& interfaceOperand : module[entryPointIndex].operands | std::views::drop(2))
        if (interfaceOperand.isId && std::ranges::count(entryPoint.operands, interfaceOperand) == 0)
          entryPoint.operands.push_back(interfaceOperand);
      if (entryPointIndex != entryPoints.front()) builder.remove(entryPointIndex);
      builder.remove(module.getEnclosingFunction(module.getDefinitionIndex(module[entryPointIndex][1])));
    }
    for (const InstructionIndex annotation : module.getAnnotations(functionHeader.result)) builder.remove(annotation);
    for (const InstructionIndex call : module.getUsers(functionHeader.result)) builder.remove(call);
    functionHeader.type = module.findVoidType();
    edits.addEdit(builder.replace(entryPoints.front(), entryPoint).replace(function, functionHeader));
  }
}

} // namespace clreduce::spirv
