davit_test(command
  SOURCES command_test.cpp instance_changes_test.cpp
  LIBRARIES davit_test_program Davit::command Davit::fake Davit::cloud_mocks Davit::simulation)
target_include_directories(command_test PRIVATE ${PROJECT_SOURCE_DIR}/tools/davit/src)
