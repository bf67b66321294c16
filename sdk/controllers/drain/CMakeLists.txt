davit_library(drain
  SOURCES src/drain.cpp src/volumes.cpp
  PUBLIC Davit::kube
  PRIVATE Davit::runtime)
