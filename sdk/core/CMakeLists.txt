davit_library(core
  SOURCES
    src/background_stream.cpp
    src/backoff.cpp
    src/blocking_runner.cpp
    src/clock.cpp
    src/concurrency.cpp
    src/context.cpp
    src/environment.cpp
    src/error.cpp
    src/file.cpp
    src/json_opaque.cpp
    src/json_read.cpp
    src/json_write.cpp
    src/log.cpp
    src/parking.cpp
    src/printable.cpp
    src/random.cpp
    src/rate_limiter.cpp
    src/sync.cpp
    src/text.cpp
    src/time.cpp
    src/type_table.cpp
    src/write_fence.cpp
  PUBLIC Boost::headers Boost::json fmt::fmt Threads::Threads
  PRIVATE simdjson::simdjson)
target_include_directories(davit_core SYSTEM PRIVATE ${UTF8CPP_INCLUDE_DIR})
