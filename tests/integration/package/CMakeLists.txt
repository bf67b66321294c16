# The tests build these outside the checkout. Here they are only for the linters.
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples examples EXCLUDE_FROM_ALL)
foreach(example list_instances own_manager state_labeler_test web_server web_server_test)
  davit_configure(${example})
endforeach()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/templates/provider*/*.cpp)
add_library(davit_provider_templates OBJECT EXCLUDE_FROM_ALL ${sources})
set_target_properties(davit_provider_templates PROPERTIES UNITY_BUILD OFF)
target_include_directories(davit_provider_templates PRIVATE
  ${PROJECT_SOURCE_DIR}/tools/templates/provider)
target_link_libraries(davit_provider_templates PRIVATE Davit::command Davit::conformance Davit::kit)
davit_configure(davit_provider_templates)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/templates/operator/*.cpp)
add_library(davit_operator_template OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(davit_operator_template PRIVATE Davit::mocks Davit::operator)
davit_configure(davit_operator_template)

if(NOT DAVIT_INSTALL)
  return()
endif()
add_subdirectory(components)
davit_test(package
  SOURCES operator_test.cpp package_test.cpp provider_test.cpp
  LIBRARIES Davit::mocks davit_test_program
  BEDS kube)
target_compile_definitions(package_test PRIVATE
  DAVIT_BUILD_DIR="${PROJECT_BINARY_DIR}"
  DAVIT_COMPILER="${CMAKE_CXX_COMPILER}"
  DAVIT_SANITIZERS="${DAVIT_SANITIZERS}")
get_property(libraries GLOBAL PROPERTY DAVIT_LIBRARIES)
add_dependencies(package_test ${libraries})
# A plugin holds a copy of the host's libraries, so ASan is to report only globals that differ.
set_tests_properties(package PROPERTIES TIMEOUT 1800 PROCESSORS 2
  ENVIRONMENT ASAN_OPTIONS=detect_odr_violation=1)
