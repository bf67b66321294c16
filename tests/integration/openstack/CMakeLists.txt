add_library(davit_openstack_bed STATIC bed/src/openstack.cpp)
target_include_directories(davit_openstack_bed PUBLIC bed/include)
target_link_libraries(davit_openstack_bed PUBLIC Davit::openstack Davit::simulation)
davit_configure(davit_openstack_bed)

davit_test(openstack_real SOURCES provider_test.cpp LIBRARIES davit_openstack_bed BEDS openstack)

davit_test(fake_openstack_real
  SOURCES fake_test.cpp
  LIBRARIES davit_openstack_bed davit_openstack_contract davit_test_program
  BEDS openstack)
