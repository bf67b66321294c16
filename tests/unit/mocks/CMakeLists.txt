davit_test(mocks
  SOURCES fake_broker_test.cpp harness_test.cpp printers_test.cpp
  LIBRARIES Davit::conformance Davit::drain Davit::ec2 Davit::machine Davit::mocks Davit::openstack
    Davit::service)
