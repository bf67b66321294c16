davit_test(cloud
  SOURCES blocking_provider_test.cpp
          blocking_test.cpp calls_test.cpp engine_test.cpp lookup_test.cpp ownership_test.cpp
          plain_provider_test.cpp values_test.cpp
          instance_actions_test.cpp
  LIBRARIES Davit::cloud_mocks Davit::fake Davit::prometheus)
