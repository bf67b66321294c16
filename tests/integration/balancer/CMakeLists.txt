davit_test(balancer_real
  SOURCES faults_test.cpp project.cpp proxy.cpp recorded_test.cpp routes_test.cpp
    service.cpp site.cpp
  LIBRARIES Davit::mocks davit_openstack_bed davit_test_program
  BEDS kube openstack)
