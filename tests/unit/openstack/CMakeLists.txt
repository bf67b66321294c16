davit_test(openstack
  SOURCES
    addresses_test.cpp
    balancer_cost_test.cpp
    balancer_faults_test.cpp
    balancer_ownership_test.cpp
    balancer_settings_test.cpp
    catalog_test.cpp
    create_test.cpp
    foreign_replies_test.cpp
    lookup_test.cpp
    owned_test.cpp
    recorded_replies_test.cpp
    routes_test.cpp
    search_test.cpp
    session_test.cpp
    unmarked_test.cpp
  LIBRARIES Davit::conformance Davit::fake_openstack)
