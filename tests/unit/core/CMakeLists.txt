davit_test(core
  SOURCES
    concurrency_test.cpp
    file_test.cpp
    json_test.cpp
    pacing_test.cpp
    reporting_test.cpp
    simulation_test.cpp
    text_test.cpp
    time_test.cpp
    write_fence_test.cpp
  LIBRARIES Davit::kit Davit::prometheus)
