davit_library(broker
  SOURCES src/catalog.cpp src/http_broker.cpp
  PUBLIC Davit::kit)
