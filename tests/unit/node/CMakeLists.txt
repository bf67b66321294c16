davit_test(node
  SOURCES
    deletion_test.cpp
    init_test.cpp
    matching_test.cpp
    modifiers_test.cpp
    openstack_test.cpp
    provider_id_test.cpp
    sync_test.cpp
    taints_test.cpp
  LIBRARIES Davit::machine Davit::mocks Davit::fake_openstack)
target_include_directories(node_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/controllers/node/src)
