davit_test(balancer
  SOURCES
    ownership_test.cpp
    service_test.cpp
  LIBRARIES Davit::balancer Davit::mocks)
