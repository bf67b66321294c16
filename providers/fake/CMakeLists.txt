davit_library(fake
  SOURCES
    src/entry.cpp
    src/provider.cpp
    src/security_groups.cpp
    src/traffic.cpp
    src/world.cpp
  PUBLIC Davit::cloud)
