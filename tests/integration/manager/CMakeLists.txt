davit_test(manager
  SOURCES operations_test.cpp real_cloud_test.cpp
  LIBRARIES Davit::mocks davit_openstack_bed davit_openstack_standin davit_test_program
  BEDS kube openstack)
