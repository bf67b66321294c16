davit_library(fake
  SOURCES src/load_balancers.cpp src/provider.cpp src/routes.cpp src/security_groups.cpp src/world.cpp
  PUBLIC Davit::cloud)
