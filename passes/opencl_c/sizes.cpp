// Reduces the NDRange of a kernel launch to fewer work-items, work-groups and dimensions.
//   Before: global size 64x4, local size 16x2
//   After:  global size 16x2, local size 16x2
#include "common/sim.h"
#include "passes/frontend/launch_settings.h"
#include "passes/frontend/token_stream.h"

namespace clreduce::pass {

namespace {

/// Returns up to six sizes below `size`, in increasing order from 1.
std::vector<uint64_t> getSmallerLaunchSizes(uint64_t size) {
  std::vector<uint64_t> sizes;
  for (const uint64_t candidateSize : {uint64_t{1}, uint64_t{2}, uint64_t{8}, size / 16, size / 4, size / 2})
    if (candidateSize < size && candidateSize > (sizes.empty() ? 0 : sizes.back())) sizes.push_back(candidateSize);
  return sizes;
}

} // namespace

void reduceLaunchSize(const TokenStream& code, EditCollector& edits) {
  for (const TestCase::Setting& setting : code.getTestCase().getSettings("launch")) {
    const auto [kernel, geometryText] = splitSetting(setting);
    const Geometry current = parseGeometry(splitString(geometryText, " "));
    const auto addGeometryEdit = [&, &name = kernel](const Geometry& reduced, uint64_t series) {
      edits.add(EditBuilder(code, EditKind::Rewrite)
                    .replace(Span::fromToken(setting.token), formatGeometrySetting(name, reduced)),
                series);
    };
    addGeometryEdit({}, 0);
    if (current.local != Range{}) addGeometryEdit({current.local, current.local, current.offset}, 0);
    if (current.offset != Range{}) addGeometryEdit({current.global, current.local}, 0);
    for (size_t dimension = 0; dimension < 3; ++dimension) {
      const uint64_t localSize = std::max<uint64_t>(current.local[dimension], 1);
      const uint64_t groupCount = std::max<uint64_t>(current.global[dimension] / localSize, 1);
      Geometry reduced = current;
      for (const uint64_t reducedCount : getSmallerLaunchSizes(groupCount)) {
        reduced.global[dimension] = reducedCount * localSize + current.global[dimension] % localSize;
        addGeometryEdit(reduced, 1 + dimension);
      }
      for (const uint64_t reducedCount : getSmallerLaunchSizes(localSize)) {
        reduced.local[dimension] = reducedCount;
        // Preserve a partial last work-group if there is one.
        reduced.global[dimension] =
            reducedCount * groupCount + std::min(current.global[dimension] % localSize, reducedCount - 1);
        addGeometryEdit(reduced, 4 + dimension);
      }
    }
  }
}

} // namespace clreduce::pass
