file(GLOB_RECURSE templates CONFIGURE_DEPENDS *.in)
foreach(template ${templates})
  cmake_path(GET template STEM LAST_ONLY name)
  embed(${template} ${name}.inc)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(reducer STATIC ${sources})
target_include_directories(reducer SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(reducer SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(reducer PUBLIC oracle passes nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11 LLVM)
target_compile_definitions(reducer PRIVATE CLREDUCE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(reducer PRIVATE
  <boost/regex.hpp> <filesystem> <fmt/format.h> <nlohmann/json.hpp> ${PROJECT_SOURCE_DIR}/common/channel.h)

add_executable(clreduce cli/main.cpp)
target_link_libraries(clreduce PRIVATE reducer)
add_dependencies(clreduce clreduce-oracle clreduce-capture)
