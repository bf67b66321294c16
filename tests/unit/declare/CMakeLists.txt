davit_test(declare
  SOURCES crd_test.cpp fields_test.cpp
  LIBRARIES Davit::api_server Davit::cloud Davit::runtime)
