davit_test(openstack_conformance
  SOURCES openstack_test.cpp
  LIBRARIES Davit::conformance davit_openstack_bed
  BEDS openstack)
