// Expands passes.def and spirv/passes.def as X macros into the declarations of the pass functions and the registry.
#include "passes/passes.h"

#include <algorithm>
#include <array>

namespace clreduce {
namespace pass {

#define PASS(name, function, group, signature, ...) std::remove_pointer_t<Pass::signature> function;
#include "passes/passes.def"
} // namespace pass

namespace spirv {

#define MODULE_PASS(name, function, ...) std::remove_pointer_t<Pass::SpirvFunction> function;
#include "passes/spirv/passes.def"
} // namespace spirv

std::span<const Pass> getAllPasses() {
  static const auto table = std::to_array<Pass>({
#define PASS(name, function, group, signature, ...) {name, PassGroup::group, pass::function, __VA_ARGS__},
#include "passes/passes.def"
#define MODULE_PASS(name, function, group, summary) {name, PassGroup::group, spirv::function, summary},
#include "passes/spirv/passes.def"
  });
  return table;
}

uint16_t findPassIndex(std::string_view name) {
  return static_cast<uint16_t>(std::ranges::find(getAllPasses(), name, &Pass::name) - getAllPasses().begin());
}

} // namespace clreduce
