davit_library(fake_openstack
  SOURCES
    src/api.cpp
    src/boot_request.cpp
    src/cinder.cpp
    src/control.cpp
    src/exchange.cpp
    src/fake_openstack.cpp
    src/keystone.cpp
    src/members.cpp
    src/neutron.cpp
    src/nova.cpp
    src/security_groups.cpp
    src/servers.cpp
    src/store.cpp
    src/traffic.cpp
  PUBLIC Davit::openstack)
