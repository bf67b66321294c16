davit_library(simulation
  SOURCES src/event_loop.cpp src/recorded_metrics.cpp src/simulation.cpp
  PUBLIC Davit::core)
