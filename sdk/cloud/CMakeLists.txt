davit_library(cloud
  SOURCES
    src/address.cpp
    src/instance_identifier.cpp
    src/instance_network_status.cpp
    src/instance_spec.cpp
    src/instance_status.cpp
    src/owner_mark.cpp
    src/printing.cpp
    src/provider.cpp
    src/registry.cpp
  PUBLIC Davit::core)
