davit_test(service_bed
  SOURCES life_test.cpp open_api.cpp
  LIBRARIES Davit::broker_mocks Davit::service davit_test_program
  BEDS kube)
