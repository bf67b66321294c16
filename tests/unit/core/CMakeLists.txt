davit_test(core SOURCES concurrency_test.cpp LIBRARIES Davit::core)
