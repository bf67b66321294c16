davit_test(update
  SOURCES
    agent_test.cpp
    cleanup_test.cpp
    cordon_test.cpp
    fleet.cpp
    policy_test.cpp
    program_test.cpp
    recovery_test.cpp
    restore_test.cpp
    rollout_test.cpp
  LIBRARIES Davit::drain Davit::mocks)
target_include_directories(update_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/controllers/update/src)
