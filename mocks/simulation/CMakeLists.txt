davit_library(simulation
  SOURCES src/event_loop.cpp src/simulation.cpp
  PUBLIC Davit::prometheus)
