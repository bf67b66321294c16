davit_library(machine
  SOURCES
    src/cluster_controller.cpp src/identity.cpp src/machine_controller.cpp src/machine_deletion.cpp
    src/managed_groups.cpp src/orphans.cpp src/owned_instance.cpp src/record_recovery.cpp
    src/resources.cpp
  PUBLIC Davit::cloud Davit::runtime
  PRIVATE Davit::drain Davit::node)
