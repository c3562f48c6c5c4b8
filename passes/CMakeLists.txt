# Clang's OpenCL header is embedded in the executable, so that no header search is needed at run time.
embed(${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/opencl-c-base.h opencl_header.inc)

embed(${CMAKE_CURRENT_SOURCE_DIR}/workarounds/built_ins.cl built_ins.inc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/passes/spirv/")
add_library(passes STATIC ${sources})
target_include_directories(passes SYSTEM PRIVATE ${CLANG_INCLUDE_DIRS} ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(passes PRIVATE -Wno-nonnull) # GCC reports a false positive in Clang's headers.
target_link_libraries(passes PUBLIC async oracle-base PRIVATE clang-cpp LLVM spirv)
target_precompile_headers(passes PRIVATE
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/ExprCXX.h> <clang/AST/TypeLoc.h>
  <clang/Frontend/CompilerInstance.h> <filesystem> <fmt/format.h>)

# The SPIR-V passes are a separate library, so that they are compiled without Clang's headers.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS spirv/*.cpp)
add_library(spirv STATIC ${sources})
set_target_properties(spirv PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(spirv PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>) # GCC reports a false positive in Boost's small_vector.
target_link_libraries(spirv PUBLIC passes PRIVATE SPIRV-Tools-static)
