# Each release's consumer is built against the installed package, by tests/integration/package.
set(ec2_tests ${PROJECT_SOURCE_DIR}/tests/integration/ec2)
davit_test(compatibility
  SOURCES
    ${ec2_tests}/moto.cpp
    command_test.cpp
    config_test.cpp
    ec2_test.cpp
    releases.cpp
    scenes.cpp
    state_test.cpp
    world.cpp
  LIBRARIES
    Davit::balancer Davit::ec2 Davit::fake_openstack Davit::machine Davit::mocks Davit::pool
    Davit::route Davit::service Davit::update davit_test_program
  BEDS kube moto)
target_include_directories(compatibility_test PRIVATE
  ${ec2_tests} ${PROJECT_SOURCE_DIR}/providers/ec2/src ${PROJECT_SOURCE_DIR}/sdk/controllers)
