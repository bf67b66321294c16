# Compiled once, and run against both the fake and the real OpenStack.
add_library(davit_openstack_contract OBJECT
  contract/balancer_test.cpp
  contract/common_test.cpp
  contract/contract.cpp
  contract/network_test.cpp
  contract/server_test.cpp)
target_include_directories(davit_openstack_contract INTERFACE .)
target_link_libraries(davit_openstack_contract PUBLIC Davit::http davit_test_support)
davit_configure(davit_openstack_contract)

davit_test(fake_openstack
  SOURCES control_test.cpp example_test.cpp faults_test.cpp in_memory_contract.cpp octavia_test.cpp
  LIBRARIES davit_openstack_contract Davit::fake_openstack)
