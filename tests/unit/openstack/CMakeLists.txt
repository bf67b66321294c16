davit_test(openstack
  SOURCES
    addresses_test.cpp
    create_test.cpp
    lookup_test.cpp
    owned_test.cpp
    recorded_replies_test.cpp
    session_test.cpp
  LIBRARIES davit_openstack_standin)
