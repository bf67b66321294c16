davit_library(http_mocks
  SOURCES src/scripted_transport.cpp
  PUBLIC Davit::http Davit::matchers)
