davit_test(kube_bed
  SOURCES real_server_test.cpp
  LIBRARIES davit_kube_contract davit_test_beds
  BEDS kube)
