davit_test(ec2
  SOURCES
    addresses_test.cpp
    changes_test.cpp
    credential_sources_test.cpp
    credentials_test.cpp
    fake_ec2_test.cpp
    load_balancer_test.cpp
    lookup_test.cpp
    owned_test.cpp
    routes_test.cpp
    settings_test.cpp
    wire_test.cpp
  LIBRARIES Davit::conformance Davit::ec2_mocks Davit::http_mocks)
target_include_directories(ec2_test PRIVATE ${PROJECT_SOURCE_DIR}/providers/ec2/src)
