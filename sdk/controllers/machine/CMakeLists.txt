davit_library(machine
  SOURCES
    src/cluster_controller.cpp
    src/deleter.cpp
    src/deletion_decision.cpp
    src/identity.cpp
    src/instance_record.cpp
    src/instance_template.cpp
    src/ledger.cpp
    src/machine_controller.cpp
    src/node_link.cpp
    src/orphans.cpp
    src/provisioner.cpp
    src/publish.cpp
    src/remover.cpp
    src/resources.cpp
    src/sighting.cpp
    src/vigil.cpp
  PUBLIC Davit::cloud Davit::runtime
  PRIVATE Davit::drain Davit::node)
