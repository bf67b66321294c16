davit_library(ec2_mocks
  SOURCES
    src/addresses.cpp
    src/fake_ec2.cpp
    src/instances.cpp
    src/load_balancers.cpp
    src/query.cpp
    src/route_tables.cpp
    src/security_groups.cpp
  PUBLIC Davit::ec2)
