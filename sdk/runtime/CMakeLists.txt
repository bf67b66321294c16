davit_library(runtime
  SOURCES
    src/conditions.cpp
    src/controller.cpp
    src/definition_check.cpp
    src/event_log.cpp
    src/event_sender.cpp
    src/finalizers.cpp
    src/hold.cpp
    src/home_cluster.cpp
    src/leader_election.cpp
    src/manager.cpp
    src/on_change_recorder.cpp
    src/owner_guard.cpp
    src/owner_id.cpp
    src/retry_on_conflict.cpp
    src/status_writer.cpp
    src/work_queue.cpp
    src/workers.cpp
  PUBLIC Davit::kube Davit::prometheus
  PRIVATE OpenSSL::Crypto)
