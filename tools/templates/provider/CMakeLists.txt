cmake_minimum_required(VERSION 3.25)

# A plugin loads only in a davit that the same compiler built.
if(NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 c++)
endif()
project(acme-provider LANGUAGES CXX)

if(NOT TARGET Davit::cloud)
  find_package(Davit REQUIRED COMPONENTS cloud kit command conformance)
endif()

add_library(acme-provider STATIC provider.cpp)
target_link_libraries(acme-provider PUBLIC Davit::cloud Davit::kit)
target_include_directories(acme-provider PUBLIC .)
set_target_properties(acme-provider PROPERTIES POSITION_INDEPENDENT_CODE ON)

# For `davit --plugin`.
add_library(acme-plugin MODULE plugin.cpp)
target_link_libraries(acme-plugin PRIVATE acme-provider)
set_target_properties(acme-plugin PROPERTIES PREFIX "" OUTPUT_NAME acme)

# The whole `davit` command, with this provider linked in.
add_executable(davit-acme main.cpp)
target_link_libraries(davit-acme PRIVATE acme-provider Davit::command)

enable_testing()
add_subdirectory(tests)
