cmake_minimum_required(VERSION 3.25)
project(davit-examples LANGUAGES CXX)

set(DAVIT_URL "" CACHE STRING "A git URL to fetch Davit from, instead of finding it installed")
if(DAVIT_URL)
  include(FetchContent)
  FetchContent_Declare(Davit GIT_REPOSITORY ${DAVIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Davit)
elseif(NOT TARGET Davit::cloud)
  find_package(Davit REQUIRED)
endif()

add_executable(list_instances list_instances.cpp)
target_link_libraries(list_instances PRIVATE Davit::cloud Davit::fake)

add_executable(web_server web_server.cpp)
target_link_libraries(web_server PRIVATE Davit::cloud Davit::fake)

add_executable(own_manager own_manager.cpp)
target_link_libraries(own_manager PRIVATE Davit::node Davit::fake Davit::openstack)

add_executable(print_crd print_crd.cpp)
target_link_libraries(print_crd PRIVATE Davit::runtime)

find_package(GTest CONFIG)
if(GTest_FOUND)
  add_executable(state_labeler_test state_labeler_test.cpp)
  target_link_libraries(state_labeler_test PRIVATE Davit::mocks GTest::gmock_main)
  add_executable(web_server_test web_server_test.cpp)
  target_link_libraries(web_server_test PRIVATE Davit::cloud_mocks Davit::fake GTest::gmock_main)
endif()
