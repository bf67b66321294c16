davit_test(recipes
  SOURCES
    ${PROJECT_SOURCE_DIR}/docs/examples/web_server_test.cpp
    operator_pairing_test.cpp
    pairing.cpp
    recipe_pairing_test.cpp
    sites.cpp
    waiting_test.cpp
  LIBRARIES
    Davit::api_server Davit::cloud_mocks Davit::fake Davit::fake_openstack Davit::runtime)
target_include_directories(recipes_test PRIVATE
  ${PROJECT_SOURCE_DIR}/docs/examples ${PROJECT_SOURCE_DIR}/tools/templates/operator)
