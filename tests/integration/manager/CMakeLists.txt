davit_test(manager
  SOURCES clouds_test.cpp doctor_test.cpp endpoints_test.cpp node_admission_test.cpp
    operations_test.cpp real_cloud_test.cpp
    recovery_test.cpp services_test.cpp ../ec2/moto.cpp
  LIBRARIES Davit::ec2 Davit::mocks davit_openstack_bed Davit::fake_openstack davit_test_program
  BEDS kube moto openstack)
target_include_directories(manager_test PRIVATE ../ec2 ${PROJECT_SOURCE_DIR}/providers/ec2/src)
