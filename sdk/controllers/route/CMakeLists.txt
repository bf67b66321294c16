davit_library(route
  SOURCES src/condition.cpp src/controller.cpp src/diagnose.cpp src/options.cpp src/plan.cpp
  PUBLIC Davit::cloud Davit::runtime
  PRIVATE Davit::node)
