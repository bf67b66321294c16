davit_test(ec2_beds
  SOURCES fake_contract_test.cpp load_balancer_test.cpp manager_test.cpp moto.cpp provider_test.cpp
  LIBRARIES Davit::conformance Davit::ec2_mocks davit_test_program
  BEDS kube moto)
target_include_directories(ec2_beds_test PRIVATE ${PROJECT_SOURCE_DIR}/providers/ec2/src)
