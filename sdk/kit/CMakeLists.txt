davit_library(kit
  SOURCES src/config_text.cpp src/credential.cpp src/effect_tracker.cpp src/ini.cpp src/paging.cpp
          src/process.cpp src/quote.cpp src/rest.cpp src/run_each.cpp src/yaml.cpp
  PUBLIC Davit::http
  PRIVATE yaml-cpp)
