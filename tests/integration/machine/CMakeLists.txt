davit_test(machine_beds
  SOURCES machines_test.cpp real_site.cpp
  LIBRARIES davit_openstack_bed davit_test_beds
  BEDS kube openstack)
target_compile_definitions(machine_beds_test PRIVATE DAVIT_PROGRAM="$<TARGET_FILE:davit>")
add_dependencies(machine_beds_test davit)
