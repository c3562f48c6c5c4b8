file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(WIN32)
  list(FILTER sources INCLUDE REGEX "/(build_options|channel|descriptor|digest|files|shared_buffers|shell_words|string_utils)\\.cpp$")
endif()
add_library(common STATIC ${sources})
set_target_properties(common PROPERTIES POSITION_INDEPENDENT_CODE ON SHARES_DRIVER_PROCESS ON)
target_link_libraries(common PUBLIC header-libraries)

if(NOT CMAKE_CROSSCOMPILING)
  # The async code is a separate library, so that the oracle and the capture library do not link Boost.Context.
  file(GLOB sources CONFIGURE_DEPENDS async/*.cpp)
  add_library(async STATIC ${sources})
  target_link_libraries(async PUBLIC common PRIVATE Boost::context)
endif()
