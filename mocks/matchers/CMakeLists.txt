add_library(davit_matchers INTERFACE)
add_library(Davit::matchers ALIAS davit_matchers)
set_target_properties(davit_matchers PROPERTIES EXPORT_NAME matchers)
target_include_directories(davit_matchers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(davit_matchers INTERFACE Davit::core GTest::gmock)
davit_publish(davit_matchers)
