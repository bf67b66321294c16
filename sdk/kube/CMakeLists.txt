davit_library(kube
  SOURCES
    src/api.cpp
    src/cache.cpp
    src/channel.cpp
    src/client.cpp
    src/labels.cpp
    src/node.cpp
    src/object.cpp
    src/status.cpp
    src/store.cpp
    src/watch.cpp
  PUBLIC Davit::core Davit::http)
