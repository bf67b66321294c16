davit_library(core
  SOURCES
    src/backoff.cpp
    src/clock.cpp
    src/concurrency.cpp
    src/context.cpp
    src/environment.cpp
    src/error.cpp
    src/file.cpp
    src/json_read.cpp
    src/json_write.cpp
    src/log.cpp
    src/prometheus.cpp
    src/random.cpp
    src/rate_limiter.cpp
    src/sync.cpp
    src/text.cpp
    src/time.cpp
  PUBLIC Boost::headers Boost::json fmt::fmt Threads::Threads
  PRIVATE simdjson::simdjson prometheus-cpp::core)
