davit_test(clouds
  SOURCES nodes_test.cpp resources_test.cpp
  LIBRARIES Davit::balancer Davit::machine Davit::mocks Davit::node Davit::route)
