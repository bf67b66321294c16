davit_library(kit
  SOURCES src/config_text.cpp src/credential.cpp src/effect_tracker.cpp src/ini.cpp src/paging.cpp
          src/process.cpp src/quote.cpp src/rest.cpp src/run_each.cpp src/yaml_node.cpp
          src/yaml_parse.cpp
  PUBLIC Davit::http
  PRIVATE yaml-cpp)
