davit_library(core
  SOURCES
    src/backoff.cpp
    src/blocking_runner.cpp
    src/clock.cpp
    src/concurrency.cpp
    src/config_text.cpp
    src/context.cpp
    src/environment.cpp
    src/error.cpp
    src/file.cpp
    src/ini.cpp
    src/json_read.cpp
    src/json_write.cpp
    src/log.cpp
    src/parking.cpp
    src/process.cpp
    src/prometheus.cpp
    src/random.cpp
    src/rate_limiter.cpp
    src/sync.cpp
    src/text.cpp
    src/time.cpp
    src/write_fence.cpp
    src/yaml_node.cpp
    src/yaml_parse.cpp
  PUBLIC Boost::headers Boost::json fmt::fmt Threads::Threads
  PRIVATE simdjson::simdjson prometheus-cpp::core yaml-cpp)
