davit_library(route
  SOURCES src/controller.cpp src/diagnose.cpp src/options.cpp src/plan.cpp src/routed_node.cpp
  PUBLIC Davit::cloud Davit::runtime
  PRIVATE Davit::node)
