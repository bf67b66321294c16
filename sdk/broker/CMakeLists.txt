davit_library(broker
  SOURCES src/catalog.cpp src/http_broker.cpp src/replies.cpp
  PUBLIC Davit::kit)
