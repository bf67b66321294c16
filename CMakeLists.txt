cmake_minimum_required(VERSION 3.25)

file(STRINGS sdk/core/include/davit/core/version.hpp davit_version REGEX " version = ")
string(REGEX MATCH "[0-9]+[.0-9]+" davit_version "${davit_version}")
project(Davit VERSION ${davit_version} LANGUAGES CXX
  DESCRIPTION "One set of instance types between Kubernetes controllers and any cloud")

option(DAVIT_BUILD_MOCKS "Build the GoogleMock classes (needs GoogleTest)" ON)
option(DAVIT_BUILD_COMMAND "Build the davit command" ON)
option(DAVIT_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(DAVIT_WERROR "Treat compiler warnings as errors" OFF)
set(DAVIT_SANITIZERS "" CACHE STRING "Passed to -fsanitize, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/tools/cmake)
include(DavitDependencies)
include(DavitTargets)

add_subdirectory(sdk)
add_subdirectory(providers)
add_subdirectory(mocks)
add_subdirectory(tools)

if(DAVIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
