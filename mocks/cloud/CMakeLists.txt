davit_library(cloud_mocks
  SOURCES src/instance_builder.cpp src/mock_provider.cpp
  PUBLIC Davit::cloud Davit::matchers Davit::simulation)
