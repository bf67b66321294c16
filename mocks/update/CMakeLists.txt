add_library(davit_update_mocks INTERFACE)
add_library(Davit::update_mocks ALIAS davit_update_mocks)
set_target_properties(davit_update_mocks PROPERTIES EXPORT_NAME update_mocks)
target_include_directories(davit_update_mocks INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(davit_update_mocks INTERFACE Davit::matchers Davit::update)
davit_publish(davit_update_mocks)
