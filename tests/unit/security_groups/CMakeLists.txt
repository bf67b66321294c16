davit_test(security_groups
  SOURCES load_balancer_driver_test.cpp
          security_group_driver_test.cpp security_group_providers_test.cpp security_group_rule_test.cpp
  LIBRARIES Davit::cloud_mocks Davit::ec2_mocks Davit::fake Davit::fake_openstack)
