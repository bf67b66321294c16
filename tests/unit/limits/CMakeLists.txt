davit_test(limits
  SOURCES files_test.cpp memory_cap.cpp peers_test.cpp replies_test.cpp
  LIBRARIES Davit::broker Davit::ec2 Davit::http_mocks Davit::kube Davit::openstack Davit::update)
target_include_directories(limits_test PRIVATE ${PROJECT_SOURCE_DIR})
if(DAVIT_SANITIZERS MATCHES address)
  target_compile_definitions(limits_test PRIVATE DAVIT_WITH_ASAN)
endif()
