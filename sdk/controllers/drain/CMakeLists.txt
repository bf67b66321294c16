davit_library(drain
  SOURCES src/drain.cpp
  PUBLIC Davit::kube
  PRIVATE Davit::runtime)
