cmake_minimum_required(VERSION 3.25)

file(STRINGS sdk/core/include/davit/core/version.hpp davit_version REGEX " version = ")
string(REGEX MATCH "[0-9]+[.0-9]+" davit_version "${davit_version}")
project(Davit VERSION ${davit_version} LANGUAGES CXX
  DESCRIPTION "Connects a Kubernetes cluster to its cloud")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13 OR
    CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(FATAL_ERROR "Davit needs GCC 13 or later, or clang 19 or later, and this is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. GCC 12 miscompiles coroutines with no "
    "warning. On Debian 12: apt install clang-19, then CXX=clang++-19 cmake --fresh ...")
endif()

find_package(GTest QUIET CONFIG)
find_package(CLI11 QUIET)
option(DAVIT_BUILD_MOCKS "Build the GoogleMock classes (needs GoogleTest)" ${GTest_FOUND})
option(DAVIT_BUILD_COMMAND "Build the davit command (needs CLI11)" ${CLI11_FOUND})
option(DAVIT_INSTALL "Add the rules to install and package" ${PROJECT_IS_TOP_LEVEL})
option(DAVIT_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(DAVIT_WERROR "Treat compiler warnings as errors" OFF)
option(DAVIT_PRECOMPILE "Precompile the headers of Asio, GoogleMock and the like" OFF)
set(DAVIT_SANITIZERS "" CACHE STRING "Passed to -fsanitize, such as address,undefined")

# Each library is one translation unit, which builds several times faster from scratch.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/tools/cmake)
include(DavitDependencies)
include(DavitTargets)

# Within another project, only what that project links is built.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT DAVIT_INSTALL)
  set(davit_on_demand EXCLUDE_FROM_ALL)
endif()
foreach(directory sdk providers mocks tools)
  add_subdirectory(${directory} ${davit_on_demand})
endforeach()

if(DAVIT_INSTALL)
  include(DavitInstall)
endif()

if(DAVIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
