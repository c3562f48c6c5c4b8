find_package(Catch2 REQUIRED)

add_library(test-faults STATIC icd/faults.cpp)
set_target_properties(test-faults PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(test-faults PUBLIC Boost::headers nlohmann_json::nlohmann_json)
target_compile_definitions(test-faults PUBLIC CL_TARGET_OPENCL_VERSION=300 CLANG="${LLVM_TOOLS_BINARY_DIR}/clang")
foreach(driver icd simulator)
  add_library(test-${driver} MODULE icd/${driver}.cpp)
  target_link_libraries(test-${driver} PRIVATE test-faults)
endforeach()

add_executable(test-host hosts/host.c)
target_link_libraries(test-host PRIVATE OpenCL::OpenCL)
add_executable(test-scenario-host hosts/scenario_host.c)
target_link_libraries(test-scenario-host PRIVATE OpenCL::OpenCL)
set_target_properties(test-faults test-icd test-simulator test-host test-scenario-host PROPERTIES SHARES_DRIVER_PROCESS ON)
target_compile_options(test-faults PRIVATE -fno-sanitize=undefined) # its crashes are intentional

add_library(test-support STATIC support/support.cpp)
target_link_libraries(test-support PUBLIC reducer Catch2::Catch2WithMain)
target_compile_definitions(test-support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  BUILD_DIR="${PROJECT_BINARY_DIR}" CMAKE="${CMAKE_COMMAND}"
  TEST_ICD="$<TARGET_FILE:test-icd>" TEST_SIMULATOR="$<TARGET_FILE:test-simulator>")
target_compile_options(test-support PUBLIC -O0) # halves the time to build the tests
target_compile_options(test-support PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>) # Catch2's __COUNTER__
target_precompile_headers(test-support PRIVATE support/support.h)

include(Catch)

# Builds the Catch2 executable `target` from the files `directory`/NAME_test.cpp. Each test has two CTest labels:
# `label` and the NAME of its file.
function(add_catch_tests target directory label)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*_test.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE test-support)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM test-support)
  endif()
  foreach(source ${sources})
    cmake_path(GET source STEM stem)
    string(REGEX REPLACE "_test$" "" name ${stem})
    # The option -# tags each test with its file, and ~[.] excludes hidden tests. CTest accumulates repeated LABELS.
    catch_discover_tests(${target} TEST_SPEC "-#" "[#${stem}]~[.]"
      PROPERTIES TIMEOUT 300 SKIP_REGULAR_EXPRESSION SKIPPED: LABELS ${label} LABELS ${name})
  endforeach()
endfunction()

# The unit tests need no driver. The integration tests run the program and its oracle.
add_catch_tests(clreduce-unit-tests ${CMAKE_CURRENT_SOURCE_DIR}/unit unit)
add_catch_tests(clreduce-tests ${CMAKE_CURRENT_SOURCE_DIR} integration)
add_dependencies(clreduce-tests man-page test-icd test-simulator test-host test-scenario-host)

# Compiled in every build, so that it keeps compiling. Only the preset `sanitize` links it.
add_library(fuzz-targets OBJECT fuzz/parsers.cpp)
target_link_libraries(fuzz-targets PUBLIC reducer)
if(CLREDUCE_SANITIZE)
  # These sources are compiled again, with ASan and coverage.
  file(GLOB common CONFIGURE_DEPENDS ../common/*.cpp ../oracle/signature/*.cpp)
  add_executable(clreduce-fuzz ${common} ../oracle/command_line.cpp ../oracle/drivers.cpp
    ../oracle/images.cpp ../oracle/captured_program.cpp ../oracle/reserved_words.cpp ../oracle/server/events.cpp ../oracle/remote_protocol.cpp)
  target_compile_definitions(clreduce-fuzz PRIVATE CL_TARGET_OPENCL_VERSION=120 CLREDUCE_VERSION="${PROJECT_VERSION}")
  target_link_libraries(clreduce-fuzz PRIVATE fuzz-targets)
  target_link_options(clreduce-fuzz PRIVATE -fsanitize=fuzzer)
endif()

# Each function of these files is a test.
file(GLOB files CONFIGURE_DEPENDS e2e/*.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file ${files})
  cmake_path(GET file STEM stem)
  file(READ ${file} text)
  string(REGEX MATCHALL "\n[a-z][a-z0-9_]*\\(\\)" functions "${text}")
  foreach(function ${functions})
    string(REGEX REPLACE "[\n()]" "" name ${function})
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/e2e/run ${PROJECT_BINARY_DIR} ${file} ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 LABELS "e2e;${stem}")
  endforeach()
endforeach()
