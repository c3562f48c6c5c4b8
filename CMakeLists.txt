cmake_minimum_required(VERSION 4.4)
project(clreduce VERSION 0.2.0 LANGUAGES C CXX)

# Debian's cross compilers are older, and build only the oracle.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16 AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "clreduce needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. Set CXX to a newer compiler.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
include(CTest)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
# Designated initialisers omit the members that keep their default values.
add_compile_options(-Wno-missing-field-initializers)
# GCC treats the sources of a unity build as headers.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

# Clang selects the distribution's libstdc++, which may be too old. Use that of GCC 16 instead.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT CMAKE_CROSSCOMPILING)
  find_program(CLREDUCE_GXX NAMES g++-16 g++ REQUIRED DOC "The GCC whose libstdc++ a Clang build uses")
  execute_process(COMMAND ${CLREDUCE_GXX} -print-libgcc-file-name OUTPUT_VARIABLE libgcc
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REAL_PATH ${libgcc} libgcc)
  cmake_path(GET libgcc PARENT_PATH gccInstallDirectory)
  add_compile_options(--gcc-install-dir=${gccInstallDirectory})
  add_link_options(--gcc-install-dir=${gccInstallDirectory})
endif()

option(CLREDUCE_SANITIZE "Build with ASan and UBSan, and link the fuzzer" OFF)
if(CLREDUCE_SANITIZE)
  # A target that shares a process with a driver or an application has no ASan, which would intercept their crashes
  # and inflate their memory use.
  set(sharesDriverProcess $<BOOL:$<TARGET_PROPERTY:SHARES_DRIVER_PROCESS>>)
  # The use-after-return check does not support coroutine stacks.
  add_compile_options(-D_GLIBCXX_ASSERTIONS -fsanitize=undefined -fno-sanitize=vptr,function
    $<IF:${sharesDriverProcess},-fsanitize-trap=undefined,-fno-sanitize-recover=all>
    "$<$<NOT:${sharesDriverProcess}>:-fsanitize=address;-fsanitize-address-use-after-return=never;-fsanitize=fuzzer-no-link;-DCLREDUCE_SANITIZED>")
  add_link_options("$<$<NOT:${sharesDriverProcess}>:-fsanitize=address;-fsanitize=undefined>")
endif()

include_directories(${PROJECT_SOURCE_DIR})

add_library(header-libraries INTERFACE)
if(CMAKE_CROSSCOMPILING)
  # The host's header-only libraries work for any target, but its C library headers must not be on the include path.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
  foreach(library boost cereal CL fmt nlohmann)
    find_path(${library}_PARENT ${library} HINTS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    file(CREATE_LINK ${${library}_PARENT}/${library} ${PROJECT_BINARY_DIR}/include/${library} SYMBOLIC)
  endforeach()
  target_include_directories(header-libraries SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/include)
  target_compile_definitions(header-libraries INTERFACE FMT_HEADER_ONLY)
  if(WIN32)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-include${PROJECT_SOURCE_DIR}/oracle/server/windows/posix.h>)
  endif()
  add_subdirectory(common)
  add_subdirectory(oracle)
  if(WIN32 AND BUILD_TESTING)
    add_library(faulty MODULE test/icd/windows.c)
    set_target_properties(faulty PROPERTIES PREFIX "" C_STANDARD 17)
    target_link_libraries(faulty PRIVATE header-libraries)
    target_compile_options(faulty PRIVATE -O1 -Wno-unused-parameter)
  endif()
  return()
endif()

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context OPTIONAL_COMPONENTS process) # a library only since 1.86
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)
find_package(SPIRV-Tools REQUIRED)
find_package(LLVM 22.1 CONFIG REQUIRED HINTS /usr/lib/llvm-22)
find_package(Clang CONFIG REQUIRED HINTS ${LLVM_INSTALL_PREFIX})
target_link_libraries(header-libraries INTERFACE Boost::headers cereal::cereal fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_include_directories(header-libraries SYSTEM INTERFACE ${OpenCL_INCLUDE_DIRS})

# Writes a file as a C++ string literal.
function(embed path output)
  file(READ ${path} content)
  file(CONFIGURE OUTPUT ${output} CONTENT "R\"embedded(@content@)embedded\"" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()

add_subdirectory(common)
add_subdirectory(oracle)
add_subdirectory(passes)
add_subdirectory(reducer)
add_subdirectory(packaging)
if(BUILD_TESTING)
  add_subdirectory(test)
endif()
