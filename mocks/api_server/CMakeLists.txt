davit_library(api_server
  SOURCES
    src/api_server.cpp
    src/eviction.cpp
    src/fields.cpp
    src/garbage_collector.cpp
    src/refusal.cpp
    src/rest.cpp
    src/selector.cpp
    src/storage.cpp
    src/traffic.cpp
    src/validation.cpp
    src/watch_stream.cpp
    src/writer.cpp
  PUBLIC Davit::kube)
