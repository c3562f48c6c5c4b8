# oracle-base is linked into processes that load a driver, so it must not depend on any shared library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp signature/*.cpp)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/(command_line|include_options|includes|machine|captured_program|source_override)\\.cpp$")
endif()
add_library(oracle-base STATIC ${sources})
set_target_properties(oracle-base PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(oracle-base PUBLIC common)
target_compile_definitions(oracle-base PRIVATE CL_TARGET_OPENCL_VERSION=120 CLREDUCE_VERSION="${PROJECT_VERSION}")

# clreduce-oracle links no LLVM: drivers load their own copy, and two copies in one process crash.
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
file(GLOB sources CONFIGURE_DEPENDS server/*.cpp server/${system}/*.cpp)
add_executable(clreduce-oracle ${sources})
set_source_files_properties(server/linux/deferred_fork.cpp server/opencl.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(clreduce-oracle PRIVATE oracle-base)
set(allOpenClApiDefinitions CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_1_APIS CL_USE_DEPRECATED_OPENCL_1_2_APIS)
target_compile_definitions(clreduce-oracle PRIVATE ${allOpenClApiDefinitions}
  CL_HPP_ENABLE_EXCEPTIONS CL_HPP_MINIMUM_OPENCL_VERSION=110 CL_HPP_TARGET_OPENCL_VERSION=120)
set_target_properties(oracle-base clreduce-oracle PROPERTIES SHARES_DRIVER_PROCESS ON)

# A driver or an application may need a newer libstdc++ than the system's, and a cluster may have an older one.
# Unused sections are removed, because they would require a newer glibc.
set(staticRuntimeOptions -static-libstdc++ LINKER:--exclude-libs,ALL,--gc-sections)
if(WIN32)
  target_link_options(clreduce-oracle PRIVATE -static -s LINKER:--stack,0x100000) # MSVC's default, as in applications
  target_sources(clreduce-oracle PRIVATE server/windows/oracle.rc)
  set_source_files_properties(server/windows/oracle.rc PROPERTIES
    OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/server/windows/oracle.manifest)
else()
  target_link_options(clreduce-oracle PRIVATE ${staticRuntimeOptions})
  # Drivers call the oracle's definitions of these symbols.
  foreach(function fsync fdatasync open open64 pthread_create thrd_create pthread_barrier_wait pthread_sigmask sigprocmask)
    target_link_options(clreduce-oracle PRIVATE LINKER:--export-dynamic-symbol=${function})
  endforeach()
endif()
if(CMAKE_CROSSCOMPILING)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS client/*.cpp)
add_library(oracle STATIC ${sources})
target_link_libraries(oracle PUBLIC async oracle-base PRIVATE $<TARGET_NAME_IF_EXISTS:Boost::process>)
target_compile_definitions(oracle PRIVATE $<$<NOT:$<TARGET_EXISTS:Boost::process>>:BOOST_PROCESS_USE_STD_FS>)

# The capture library runs in the application's process, so it exports only its hooks and the layer entry points.
file(GLOB sources CONFIGURE_DEPENDS capture/*.cpp)
add_library(clreduce-capture MODULE ${sources})
set_source_files_properties(capture/entry.cpp capture/opened_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(clreduce-capture PROPERTIES SHARES_DRIVER_PROCESS ON)
target_link_libraries(clreduce-capture PRIVATE oracle-base)
target_compile_definitions(clreduce-capture PRIVATE ${allOpenClApiDefinitions})
target_link_options(clreduce-capture PRIVATE ${staticRuntimeOptions}
  LINKER:-Bsymbolic LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/capture/exports.map)
