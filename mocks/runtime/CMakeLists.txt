davit_library(mocks
  SOURCES src/harness.cpp src/node_builder.cpp
  PUBLIC Davit::api_server Davit::broker_mocks Davit::cloud_mocks Davit::fake
    Davit::fake_openstack Davit::http_mocks Davit::node Davit::update_mocks)
