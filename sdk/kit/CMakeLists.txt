davit_library(kit
  SOURCES src/effect_tracker.cpp src/list_limit.cpp src/login.cpp src/quote.cpp
  PUBLIC Davit::http)
