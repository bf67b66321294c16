davit_library(runtime
  SOURCES
    src/conditions.cpp
    src/controller.cpp
    src/definition_check.cpp
    src/home_cluster.cpp
    src/leader_election.cpp
    src/manager.cpp
    src/on_change_recorder.cpp
    src/owner_guard.cpp
    src/owner_id.cpp
    src/status_writer.cpp
  PUBLIC Davit::kube Davit::prometheus
  PRIVATE OpenSSL::Crypto)
