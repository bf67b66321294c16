# With DAVIT_PRECOMPILE, a target shares one parse of the other projects' headers that nearly every
# source includes. KIND is "library" or "test", which differ in their flags and in GoogleMock.
function(davit_precompile target kind)
  if(NOT DAVIT_PRECOMPILE)
    return()
  endif()
  set(shared davit_precompiled_${kind})
  if(NOT TARGET ${shared})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
    add_library(${shared} OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
    target_link_libraries(${shared} PRIVATE Boost::json fmt::fmt Threads::Threads)
    target_precompile_headers(${shared} PRIVATE
      <algorithm> <chrono> <expected> <filesystem> <functional> <map> <ranges> <set> <variant>
      <boost/asio/any_io_executor.hpp> <boost/asio/awaitable.hpp> <boost/json/value.hpp>
      <boost/mp11/algorithm.hpp> <fmt/format.h>)
    if(kind STREQUAL "test")
      target_link_libraries(${shared} PRIVATE GTest::gmock)
      target_precompile_headers(${shared} PRIVATE <gmock/gmock.h>)
    else()
      set_target_properties(${shared} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    endif()
    davit_configure(${shared})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${shared})
endfunction()
