davit_test(provider_manual
  SOURCES examples_test.cpp
  LIBRARIES Davit::cloud Davit::http_mocks Davit::kit)
target_include_directories(provider_manual_test PRIVATE ${PROJECT_SOURCE_DIR}/docs/examples)
