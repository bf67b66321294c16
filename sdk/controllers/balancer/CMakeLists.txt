davit_library(balancer
  SOURCES
    src/controller.cpp src/members.cpp src/orphans.cpp src/record.cpp src/service.cpp
    src/service_reconciler.cpp
  PUBLIC Davit::cloud Davit::runtime
  PRIVATE Davit::node)
