davit_library(node
  SOURCES
    src/cloud_search.cpp
    src/explain.cpp
    src/init_controller.cpp
    src/instance_match.cpp
    src/lifecycle_controller.cpp
    src/modifiers.cpp
    src/placement.cpp
    src/sync_controller.cpp
  PUBLIC Davit::cloud Davit::runtime
  PRIVATE Davit::drain)
