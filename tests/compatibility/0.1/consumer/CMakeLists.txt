# What users of release 0.1 may have written. Never edit this folder: mend Davit instead.
cmake_minimum_required(VERSION 3.25)
project(consumer-0.1 LANGUAGES CXX)

set(components
  api_server broker broker_mocks cloud cloud_mocks command conformance core drain ec2 fake http
  http_mocks kube machine matchers mocks node openstack runtime service simulation update
  update_mocks)
find_package(Davit 0.1 REQUIRED COMPONENTS ${components})

add_library(provider OBJECT provider.cpp)
target_link_libraries(provider PUBLIC Davit::cloud)
set_target_properties(provider PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(plugin MODULE)
target_link_libraries(plugin PRIVATE provider)

add_executable(embedder embedder.cpp)
target_link_libraries(embedder PRIVATE
  provider Davit::command Davit::ec2 Davit::fake Davit::node Davit::openstack)

add_executable(unit_tests unit_tests.cpp)
list(TRANSFORM components PREPEND Davit::)
target_link_libraries(unit_tests PRIVATE provider ${components} GTest::gmock_main)
