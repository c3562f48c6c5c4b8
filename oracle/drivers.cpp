#include "oracle/drivers.h"

#include "common/files.h"
#include "common/string_utils.h"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/regex.hpp>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

namespace clreduce {
namespace {

constexpr auto vendorTable = std::to_array<Vendor>({
    {.alias = "pocl",
     .libraryPrefix = "libpocl",
     .platformName = "Portable Computing Language",
     .driverVariables =
         "POCL_DEVICES POCL_EXTRA_BUILD_FLAGS POCL_WORK_GROUP_* POCL_MAX_* POCL_CPU_MAX_CU_COUNT POCL_LLVM_CPU_NAME "
         "POCL_KERNELLIB_NAME POCL_MEMORY_LIMIT POCL_VECTORIZER_* POCL_IGNORE_CL_STD POCL_PREGION_VALUE_REMAT "
         "POCL_CPU_JIT POCL_BINARY_SPECIALIZE_WG POCL_CPU_LOCAL_MEM_SIZE POCL_FORCE_PARALLEL_OUTER_LOOP "
         "POCL_LLVM_ALWAYS_INLINE POCL_CUDA_GPU_ARCH",
     .cacheDisablingSettings = "POCL_KERNEL_CACHE=0 POCL_CACHE_DIR=@",
     .dumpSettings = "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES=1",
     .bannerPattern = R"(^Error\(s\) while linking|failed to build the program)",
     .canLaunchInFork = true},
    {.alias = "rusticl",
     .libraryPrefix = "libRusticlOpenCL",
     .platformName = "rusticl",
     .noDeviceHint = "set RUSTICL_ENABLE to llvmpipe, or to your GPU's Mesa driver",
     .driverVariables =
         "RUSTICL_ENABLE RUSTICL_FEATURES RUSTICL_CL_VERSION RUSTICL_DEVICE_TYPE LP_NATIVE_VECTOR_WIDTH GALLIUM_DRIVER "
         "GALLIVM_PERF MESA_LOADER_DRIVER_OVERRIDE AMD_DEBUG R600_DEBUG RUSTICL_DEBUG RUSTICL_MAX_WORK_GROUPS "
         "GALLIUM_OVERRIDE_CPU_CAPS INTEL_DEBUG INTEL_SIMD_DEBUG ACO_DEBUG IR3_SHADER_DEBUG NIR_SKIP",
     .cacheDisablingSettings = "MESA_SHADER_CACHE_DISABLE=true",
     .dumpSettings = "CLC_DEBUG=dump_llvm,dump_spirv",
     .bannerPattern = "^Missing module"},
    {.alias = "clover",
     .libraryPrefix = "libMesaOpenCL",
     .platformName = "Clover",
     .noDeviceHint = "set LP_CL=1 for Mesa's CPU device",
     .driverVariables = "LP_CL CLOVER_EXTRA_* CLOVER_DEVICE_*",
     .dumpSettings = "CLOVER_DEBUG=llvm,spirv,native CLOVER_DEBUG_FILE=clover"},
    {.alias = "oclgrind",
     .libraryPrefix = "liboclgrind",
     .platformName = "Oclgrind",
     .driverVariables = "OCLGRIND_BUILD_OPTIONS OCLGRIND_MAX_WGSIZE",
     .unregisteredLibraryPaths =
         "../lib/oclgrind/liboclgrind-rt-icd.so ../lib/liboclgrind-rt-icd.so ../lib64/liboclgrind-rt-icd.so"},
    {.alias = "nvidia",
     .libraryPrefix = "libnvidia-opencl",
     .windowsLibraryPrefix = "nvopencl",
     .platformName = "NVIDIA CUDA",
     .noDeviceHint = "check that nvidia-smi finds the GPU",
     .driverVariables = "CUDA_FORCE_PTX_JIT",
     .deviceSelectorVariables = "CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER",
     .cacheDisablingSettings = "CUDA_CACHE_DISABLE=1"},
    {.libraryPrefix = "libamdocl",
     .platformName = "AMD Accelerated Parallel Processing",
     .driverVariables = "AMD_OCL_BUILD_OPTIONS* AMD_OCL_LINK_OPTIONS* GPU_MAX_ALLOC_PERCENT GPU_ENABLE_WAVE32_MODE "
                        "GPU_ENABLE_WGP_MODE "
                        "GPU_MAX_WORKGROUP_SIZE HSA_OVERRIDE_GFX_VERSION AMD_COMGR_DRIVER_OPTIONS_APPEND",
     .deviceSelectorVariables = "ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL",
     .cacheDisablingSettings = "AMD_COMGR_CACHE=0",
     .dumpSettings = "AMD_OCL_BUILD_OPTIONS_APPEND=-save-temps"},
    {.libraryPrefix = "libigdrcl", // Intel's GPUs
     .platformName = "Intel(R) OpenCL Graphics",
     .driverVariables = "NEOReadDebugKeys OverrideDefaultFP64Settings IGC_* NEO_FP64_EMULATION InjectApiBuildOptions "
                        "InjectInternalBuildOptions ForceLargeGrfCompilationMode",
     .deviceSelectorVariables = "ZE_AFFINITY_MASK",
     .cacheDisablingSettings = "NEO_CACHE_PERSISTENT=0",
     .dumpSettings = "IGC_ShaderDumpEnable=1 IGC_DumpToCurrentDir=1",
     .bannerPattern = "^Build failed with|^Command was:",
     .catchesOwnCrashes = true,
     // The low 8 bits of CL_BUILD_PROGRAM_FAILURE and of ocloc's error -5150.
     .offlineCompiler = {.program = "ocloc",
                         .compileErrorStatus = 245,
                         .usageErrorStatus = 226,
                         .quietFlag = "-q",
                         .optionsFlag = "-options"}},
    {.libraryPrefix = "libintelocl", // Intel's CPU runtime
     .driverVariables = "CL_CONFIG_*",
     .bannerPattern =
         "^(?:Compilation|Linking|Device build) (?:started|done)|^Options used by|^Failed to build device program|"
         "^CompilerException Failed to lookup"},
    {.libraryPrefix = "libclvk", .platformName = "clvk", .driverVariables = "CLVK_*"},
});

/// Returns the first vendor that satisfies `predicate`, or an empty Vendor.
template <class Predicate> const Vendor& findVendor(Predicate predicate) {
  static constexpr Vendor unknownVendor;
  const auto* found = std::ranges::find_if(vendorTable, predicate);
  return found != vendorTable.end() ? *found : unknownVendor;
}

/// Returns true if `name` matches an entry in the member `list` of any vendor.
bool isListedByAnyVendor(std::string_view name, std::string_view Vendor::* list) {
  for (const Vendor& vendor : vendorTable)
    for (const auto& entryRange : std::views::split(vendor.*list, ' '))
      if (const std::string_view entry(entryRange.begin(), entryRange.end());
          entry.ends_with('*') ? name.starts_with(entry.substr(0, entry.size() - 1)) : name == entry)
        return true;
  return false;
}

} // namespace

static_assert(std::ranges::all_of(vendorTable,
                                  [](const Vendor& vendor) { return vendor.libraryPrefix.starts_with("lib"); }),
              "each vendor needs a libraryPrefix that starts with lib");

std::span<const Vendor> getVendors() { return vendorTable; }

const Vendor& findVendorByLibrary(const std::string& library) {
  // The path may be from Windows, where file names have no `lib` prefix and are case-insensitive.
  const std::string_view fileName = std::string_view(library).substr(library.find_last_of("/\\") + 1);
  const bool isDll = boost::iends_with(fileName, ".dll");
  return findVendor([&](const Vendor& vendor) {
    const std::string_view dllPrefix = vendor.windowsLibraryPrefix.empty()
                                           ? vendor.libraryPrefix.substr(std::strlen("lib"))
                                           : vendor.windowsLibraryPrefix;
    return fileName.starts_with(vendor.libraryPrefix) || (isDll && boost::istarts_with(fileName, dllPrefix));
  });
}

const Vendor& findVendorByPlatform(const std::string& platform) {
  return findVendor([&](const Vendor& vendor) { return !platform.empty() && vendor.platformName == platform; });
}

const Vendor& findVendorByCommand(const std::string& command) {
  return findVendor([&](const Vendor& vendor) {
    return !vendor.offlineCompiler.program.empty() &&
           boost::regex_search(command, boost::regex(R"((?:^|[\s/'"]))" + std::string(vendor.offlineCompiler.program) +
                                                     R"((?:-[\d.]+)?['"]?\s)"));
  });
}

bool isDriverVariable(std::string_view name) {
  return isListedByAnyVendor(name, &Vendor::driverVariables) || isDeviceSelectorVariable(name);
}

bool isDeviceSelectorVariable(std::string_view name) {
  return isListedByAnyVendor(name, &Vendor::deviceSelectorVariables);
}

Environment getDriverVariables() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const size_t equalsOffset = assignment.find('=');
    if (equalsOffset != std::string_view::npos && isDriverVariable(assignment.substr(0, equalsOffset)))
      variables.emplace(assignment.substr(0, equalsOffset), assignment.substr(equalsOffset + 1));
  }
  return variables;
}

Environment getCacheDisablingVariables(const std::string& directory) {
  Environment variables{{"TMPDIR", directory}, {"XDG_CACHE_HOME", directory}};
  for (const Vendor& vendor : vendorTable)
    for (const std::string& setting : splitString(vendor.cacheDisablingSettings, " "))
      variables[setting.substr(0, setting.find('='))] =
          setting.ends_with('@') ? directory : setting.substr(setting.find('=') + 1);
  return variables;
}

} // namespace clreduce
