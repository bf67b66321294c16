davit_library(update
  SOURCES
    src/agent.cpp
    src/program_updater.cpp
    src/rollout.cpp
    src/rollout_controller.cpp
    src/shadow_controller.cpp
    src/shadow_decision.cpp
  PUBLIC Davit::runtime
  PRIVATE Davit::drain)
