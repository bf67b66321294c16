davit_test(command
  SOURCES access_check_test.cpp command_test.cpp instance_changes_test.cpp
  LIBRARIES
    davit_test_program Davit::command Davit::fake Davit::cloud_mocks Davit::http_mocks Davit::kube
    Davit::simulation)
target_include_directories(command_test PRIVATE ${PROJECT_SOURCE_DIR}/tools/davit/src)
