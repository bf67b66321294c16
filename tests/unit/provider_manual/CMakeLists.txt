davit_test(provider_manual
  SOURCES examples_test.cpp
  LIBRARIES Davit::cloud Davit::http_mocks Davit::kit)
