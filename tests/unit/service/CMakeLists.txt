davit_test(service
  SOURCES
    binding_test.cpp
    client_test.cpp
    crash_test.cpp
    decision_test.cpp
    deprovision_test.cpp
    guard_test.cpp
    identity_test.cpp
    instance_test.cpp
    replies_test.cpp
    restore_test.cpp
    secrets_test.cpp
    site.cpp
    waiting_test.cpp
  LIBRARIES Davit::mocks Davit::service)
target_include_directories(service_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/controllers/service/src)
