davit_test(machine_beds
  SOURCES machines_test.cpp real_site.cpp
  LIBRARIES davit_openstack_bed davit_test_program
  BEDS kube openstack)
