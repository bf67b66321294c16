davit_library(node
  SOURCES
    src/explain.cpp
    src/init_controller.cpp
    src/lifecycle_controller.cpp
    src/sync_controller.cpp
  PUBLIC Davit::cloud Davit::drain Davit::runtime)
