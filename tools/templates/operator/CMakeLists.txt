cmake_minimum_required(VERSION 3.25)

# Davit needs GCC 13 or clang 19, and Debian 12's default compiler is older.
if(NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 c++)
endif()
project(widgets-operator LANGUAGES CXX)

set(DAVIT_URL "" CACHE STRING "A git URL to fetch Davit from, instead of finding it installed")
set(DAVIT_TAG main CACHE STRING "The branch, tag or commit to fetch")
if(DAVIT_URL)
  include(FetchContent)
  FetchContent_Declare(Davit GIT_REPOSITORY ${DAVIT_URL} GIT_TAG ${DAVIT_TAG})
  FetchContent_MakeAvailable(Davit)
else()
  find_package(Davit REQUIRED COMPONENTS operator)
endif()

add_executable(widgets-operator main.cpp)
target_link_libraries(widgets-operator PRIVATE Davit::operator)

option(BUILD_TESTING "Build the tests, which need GoogleTest" ON)
if(BUILD_TESTING)
  enable_testing()
  find_package(GTest REQUIRED CONFIG)
  add_executable(reconciler_test reconciler_test.cpp)
  target_link_libraries(reconciler_test PRIVATE Davit::mocks GTest::gmock_main)
  add_test(NAME reconciler COMMAND reconciler_test)
  add_test(NAME crd_is_current
    COMMAND sh -c [["$0" crd | diff -u config/crd.yaml -]] $<TARGET_FILE:widgets-operator>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
