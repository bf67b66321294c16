davit_test(manager
  SOURCES doctor_test.cpp endpoints_test.cpp node_admission_test.cpp
    operations_test.cpp real_cloud_test.cpp
    recovery_test.cpp services_test.cpp
  LIBRARIES Davit::mocks davit_openstack_bed Davit::fake_openstack davit_test_program
  BEDS kube openstack)
