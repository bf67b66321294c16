davit_library(service
  SOURCES
    src/binding.cpp
    src/broker_controller.cpp
    src/brokers.cpp
    src/controllers.cpp
    src/decision.cpp
    src/identity.cpp
    src/instance.cpp
    src/parameters.cpp
    src/record.cpp
    src/resources.cpp
  PUBLIC Davit::broker Davit::runtime)
