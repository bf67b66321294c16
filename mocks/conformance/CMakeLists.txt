davit_library(conformance
  SOURCES
    src/capability_rules.cpp
    src/change_rules.cpp
    src/conformance.cpp
    src/load_balancer_rules.cpp
    src/lookup_rules.cpp
    src/route_rules.cpp
    src/security_group_rules.cpp
    src/trial.cpp
  PUBLIC Davit::cloud GTest::gtest
  PRIVATE Davit::simulation)
