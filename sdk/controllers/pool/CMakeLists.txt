davit_library(pool
  SOURCES
    src/deployment_controller.cpp
    src/health.cpp
    src/health_check_controller.cpp
    src/pool.cpp
    src/requests.cpp
    src/resources.cpp
    src/scaling.cpp
    src/set_controller.cpp
  PUBLIC Davit::runtime
  PRIVATE Davit::machine Davit::update)
