davit_test(balancer
  SOURCES
    ownership_test.cpp
    route_test.cpp
    service_test.cpp
  LIBRARIES Davit::balancer Davit::mocks Davit::route)
