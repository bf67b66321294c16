davit_test(service_bed
  SOURCES admission_test.cpp life_test.cpp open_api.cpp
  LIBRARIES Davit::broker_mocks Davit::service davit_test_program
  BEDS kube)
