davit_library(node
  SOURCES
    src/absence_ledger.cpp
    src/explain.cpp
    src/init_controller.cpp
    src/instance_match.cpp
    src/lifecycle_controller.cpp
    src/lifecycle_decision.cpp
    src/modifiers.cpp
    src/node_deletion_guard.cpp
    src/node_facts.cpp
    src/sync_controller.cpp
  PUBLIC Davit::cloud Davit::drain Davit::runtime)
