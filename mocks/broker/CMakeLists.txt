davit_library(broker_mocks
  SOURCES src/fake_broker.cpp src/inventory.cpp
  PUBLIC Davit::broker Davit::matchers)
