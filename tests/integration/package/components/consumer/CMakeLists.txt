cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(FROM_SOURCE)
  add_subdirectory(${SOURCE} davit)
else()
  find_package(Davit REQUIRED ${COMPONENTS})
endif()

add_executable(list_instances ${SOURCE}/docs/examples/list_instances.cpp)
target_link_libraries(list_instances PRIVATE
  Davit::cloud Davit::cloud_mocks Davit::conformance Davit::fake)
