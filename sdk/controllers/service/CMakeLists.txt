davit_library(service
  SOURCES
    src/binding.cpp
    src/broker_controller.cpp
    src/controllers.cpp
    src/instance.cpp
  PUBLIC Davit::broker Davit::runtime)
