davit_library(update
  SOURCES
    src/agent.cpp
    src/node_rollout.cpp
    src/node_shadow.cpp
    src/program_updater.cpp
    src/rollout.cpp
    src/rollout_controller.cpp
    src/shadow_controller.cpp
    src/shadow_decision.cpp
    src/window.cpp
  PUBLIC Davit::runtime
  PRIVATE Davit::drain)
