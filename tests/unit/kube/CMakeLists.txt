# Compiled once, and run against both the in-memory server and the real one.
add_library(davit_kube_contract OBJECT
  contract/contract.cpp
  contract/eviction_test.cpp
  contract/kinds_test.cpp
  contract/reads_test.cpp
  contract/writes_test.cpp)
target_include_directories(davit_kube_contract INTERFACE .)
target_link_libraries(davit_kube_contract PUBLIC Davit::kube davit_test_support)
davit_configure(davit_kube_contract)

davit_test(kube
  SOURCES
    api_server_test.cpp
    cache_recovery_test.cpp
    cache_test.cpp
    client_test.cpp
    example_test.cpp
    in_memory_contract.cpp
    labels_test.cpp
    watch_test.cpp
  LIBRARIES davit_kube_contract Davit::api_server Davit::http_mocks)
