davit_test(runtime
  SOURCES controller_test.cpp events_test.cpp leader_election_test.cpp owner_guard_test.cpp
    manager_test.cpp object_reconciler_test.cpp owned_objects_test.cpp writes_test.cpp
  LIBRARIES Davit::mocks)
target_include_directories(runtime_test PRIVATE ${PROJECT_SOURCE_DIR}/docs/examples
  ${PROJECT_SOURCE_DIR}/sdk/runtime/src)
