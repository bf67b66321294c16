davit_library(openstack
  SOURCES
    src/addresses.cpp
    src/client.cpp
    src/diagnose.cpp
    src/entry.cpp
    src/flavors.cpp
    src/keystone.cpp
    src/lookup.cpp
    src/marks.cpp
    src/page.cpp
    src/ports.cpp
    src/provider.cpp
    src/records.cpp
    src/refusal.cpp
    src/servers.cpp
    src/session.cpp
  PUBLIC Davit::cloud Davit::http)
