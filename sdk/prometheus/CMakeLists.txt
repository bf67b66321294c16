davit_library(prometheus SOURCES src/prometheus.cpp PUBLIC Davit::core PRIVATE prometheus-cpp::core)
