davit_library(kit
  SOURCES src/credential.cpp src/effect_tracker.cpp src/login.cpp src/paging.cpp src/quote.cpp
          src/rest.cpp
  PUBLIC Davit::http)
