davit_test(balancer_real
  SOURCES project.cpp proxy.cpp routes_test.cpp site.cpp
  LIBRARIES Davit::mocks davit_openstack_bed davit_test_program
  BEDS kube openstack)
