davit_test(pool
  SOURCES
    adoption_test.cpp
    faults_test.cpp
    health_test.cpp
    pool_site.cpp
    rolling_test.cpp
  LIBRARIES Davit::machine Davit::mocks Davit::pool)
