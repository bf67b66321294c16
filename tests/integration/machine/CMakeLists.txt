add_library(davit_real_site STATIC real_site.cpp)
target_include_directories(davit_real_site INTERFACE .)
target_link_libraries(davit_real_site PUBLIC davit_openstack_bed davit_test_program)
davit_configure(davit_real_site)

davit_test(machine_beds
  SOURCES machines_test.cpp pools_test.cpp
  LIBRARIES Davit::runtime davit_real_site
  BEDS kube openstack)
